//! In C, queueing from a thread where another context is current fails with 107003.
use ascend_typestate::{DeviceBuffer, PinnedBuffer, Stream};
use std::thread;

fn run(stream: &mut Stream<'_>, x: &mut DeviceBuffer<'_, u8>, host: &PinnedBuffer<'_, u8>) {
    let _ = stream.scope(|s| {
        thread::scope(|threads| {
            threads.spawn(|| s.upload(&mut s.lend(x), host));
        });
        Ok(())
    });
}

fn main() {}
