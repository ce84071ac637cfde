use ascend_typestate::{Bound, DeviceBuffer, Result};

fn start<'c>(bound: Bound<'c>, x: DeviceBuffer<'static, f32>) -> Result<impl Sized + 'c> {
    let host = bound.alloc_pinned::<f32>(16)?.into_owned();
    let stream = bound.create_stream()?;
    Ok(stream.submit((x, host), |s, (x, host)| s.upload(&mut s.lend(x), host)))
}

fn main() {}
