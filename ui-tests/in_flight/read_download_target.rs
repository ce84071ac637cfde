//! In C, reading the destination before the wait gives stale or half-written data.
use ascend_typestate::{Bound, DeviceBuffer, Result};

fn run(bound: Bound<'_>, x: &DeviceBuffer<'_, f32>) -> Result<f32> {
    let mut host = bound.alloc_pinned::<f32>(16)?;
    bound.create_stream()?.scope(|s| {
        s.download(&mut host, &s.share(x))?;
        Ok(host[0])
    })
}

fn main() {}
