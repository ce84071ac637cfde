//! In C, a helper hides that the queued copy outlives its caller's buffer.
use ascend_typestate::{DeviceBuffer, PinnedBuffer, Result, Scope, Stream};

type Host = PinnedBuffer<'static, u8>;

fn send<'s, 'e>(s: &Scope<'s, 'e>, x: &'s mut DeviceBuffer<'_, u8>, host: &'e Host) -> Result<()> {
    s.upload(&mut s.lend(x), host)
}

fn run(stream: Stream<'_>, x: DeviceBuffer<'static, u8>, host: Host) {
    std::mem::forget(stream.submit(x, |s, x| send(s, x, &host)));
}

fn main() {}
