use ascend_typestate::{Bound, DeviceBuffer, Result};

fn run(bound: Bound<'_>, x: &mut DeviceBuffer<'_, f32>) -> Result<()> {
    let [mut first, mut second] = bound.create_streams()?;
    let input = bound.alloc_pinned::<f32>(16)?;
    let mut output = bound.alloc_pinned::<f32>(16)?;
    first.scope(|a| {
        let mut x = a.lend(x);
        a.upload(&mut x, &input)?;
        second.scope(|b| b.download(&mut output, &b.take_over(a, x)?))
    })
}

fn main() {}
