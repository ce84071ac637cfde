use ascend_typestate::{Bound, DeviceBuffer, Result};

fn run(bound: Bound<'_>, x: &DeviceBuffer<'_, f32>) -> Result<()> {
    let [mut first, mut second] = bound.create_streams()?;
    let mut host = bound.alloc_pinned::<f32>(16)?;
    let mut other = bound.alloc_pinned::<f32>(16)?;
    first.scope(|a| {
        a.download(&mut host, &a.share(x))?;
        second.scope(|b| b.download(&mut other, &b.share(x)))
    })
}

fn main() {}
