use ascend_typestate::{DeviceBuffer, PinnedBuffer, Stream};
use std::thread;

fn run(stream: &mut Stream<'_>, x: &mut DeviceBuffer<'_, u8>, host: &PinnedBuffer<'_, u8>) {
    thread::scope(|threads| {
        threads.spawn(|| stream.scope(|s| s.upload(&mut s.lend(x), host)));
    });
}

fn main() {}
