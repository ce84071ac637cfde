//! In C, a buffer is swapped out and freed while a queued copy still points at it.
use ascend_typestate::{DeviceBuffer, PinnedBuffer, Stream};

type Host = PinnedBuffer<'static, u8>;

fn run(stream: Stream<'_>, x: DeviceBuffer<'static, u8>, host: Host, fresh: Host) {
    let _pending = stream.submit((x, host), |s, (x, host)| {
        s.upload(&mut s.lend(x), host)?;
        *host = fresh;
        Ok(())
    });
}

fn main() {}
