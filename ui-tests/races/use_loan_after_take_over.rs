//! In C, the first stream goes on writing a buffer that it has passed to the second.
use ascend_typestate::{Bound, DeviceBuffer, Result};

fn run(bound: Bound<'_>, x: &mut DeviceBuffer<'_, f32>) -> Result<()> {
    let [mut first, mut second] = bound.create_streams()?;
    let input = bound.alloc_pinned::<f32>(16)?;
    first.scope(|a| {
        let mut x = a.lend(x);
        second.scope(|b| {
            let _taken = b.take_over(a, x)?;
            a.upload(&mut x, &input)
        })
    })
}

fn main() {}
