use ascend_typestate::{Bound, DeviceBuffer, Result};

fn run(bound: Bound<'_>, x: &mut DeviceBuffer<'_, f32>) -> Result<()> {
    let [mut first, mut second] = bound.create_streams()?;
    first.scope(|a| {
        let x = a.lend(x);
        second.scope(|b| b.take_over(a, x).map(drop))
    })
}

fn main() {}
