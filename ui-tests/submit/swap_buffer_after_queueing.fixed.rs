use ascend_typestate::{DeviceBuffer, PinnedBuffer, Stream};

type Host = PinnedBuffer<'static, u8>;

fn run(stream: Stream<'_>, x: DeviceBuffer<'static, u8>, host: Host, fresh: Host) {
    let _pending = stream.submit((x, host), |s, (x, host)| {
        *host = fresh;
        s.upload(&mut s.lend(x), host)?;
        Ok(())
    });
}

fn main() {}
