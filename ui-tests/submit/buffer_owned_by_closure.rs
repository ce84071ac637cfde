//! In C, a callback frees its staging buffer on return, before the copy has run.
use ascend_typestate::{DeviceBuffer, PinnedBuffer, Stream};

fn run(stream: Stream<'_>, x: DeviceBuffer<'static, u8>, host: PinnedBuffer<'static, u8>) {
    let _pending = stream.submit(x, move |s, x| s.upload(&mut s.lend(x), &host));
}

fn main() {}
