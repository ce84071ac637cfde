use ascend_typestate::{DeviceBuffer, PinnedBuffer, Result, Stream};

fn run(
    stream: Stream<'_>,
    x: DeviceBuffer<'static, u8>,
    host: PinnedBuffer<'static, u8>,
) -> Result<u8> {
    let pending = stream.submit((x, host), |s, (x, host)| s.download(host, &s.share(x)));
    let (_stream, (_x, host)) = pending.wait()?;
    let first = host[0];
    Ok(first)
}

fn main() {}
