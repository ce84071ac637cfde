//! In C, a stream can write to a buffer that other streams are reading.
use ascend_typestate::{Bound, DeviceBuffer, Result};

fn run(bound: Bound<'_>, x: &mut DeviceBuffer<'_, f32>) -> Result<()> {
    let host = bound.alloc_pinned::<f32>(16)?;
    let mut stream = bound.create_stream()?;
    stream.scope(|s| s.upload(&mut s.share(x), &host))
}

fn main() {}
