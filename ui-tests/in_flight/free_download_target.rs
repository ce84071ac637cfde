//! In C, the device writes into host memory that has been freed and perhaps reused.
use ascend_typestate::{Bound, DeviceBuffer, Result};

fn run(bound: Bound<'_>, x: &DeviceBuffer<'_, f32>) -> Result<()> {
    let mut host = bound.alloc_pinned::<f32>(16)?;
    bound.create_stream()?.scope(|s| {
        s.download(&mut host, &s.share(x))?;
        drop(host);
        Ok(())
    })
}

fn main() {}
