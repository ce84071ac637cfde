use ascend_typestate::{Bound, DeviceBuffer, Result};

fn run(bound: Bound<'_>, x: &mut DeviceBuffer<'_, u8>) -> Result<()> {
    let [mut first, mut second] = bound.create_streams()?;
    first.scope(|a| {
        let mut x = a.lend(x);
        second.scope(|b| {
            let mut part = b.take_over(a, x.slice_mut(..64)?)?;
            b.fill_bytes(&mut part, 1)
        })?;
        a.fill_bytes(&mut x, 2)
    })
}

fn main() {}
