//! In C, a function queues an upload from its own local buffer and returns.
use ascend_typestate::{Bound, DeviceBuffer, Result};

fn start<'c>(bound: Bound<'c>, x: DeviceBuffer<'static, f32>) -> Result<impl Sized + 'c> {
    let host = bound.alloc_pinned::<f32>(16)?.into_owned();
    let stream = bound.create_stream()?;
    Ok(stream.submit(x, |s, x| s.upload(&mut s.lend(x), &host)))
}

fn main() {}
