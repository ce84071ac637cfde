use ascend_typestate::{Bound, DeviceBuffer, Result};

fn run(bound: Bound<'_>, x: &mut DeviceBuffer<'_, f32>) -> Result<()> {
    let [mut first, mut second] = bound.create_streams()?;
    let host = bound.alloc_pinned::<f32>(16)?;
    first.scope(|a| a.upload(&mut a.lend(x), &host))?;
    second.scope(|b| b.upload(&mut b.lend(x), &host))
}

fn main() {}
