//! In C, even a stream that only reads must wait for the stream that writes, or it sees old data.
use ascend_typestate::{Bound, DeviceBuffer, Result};

fn run(bound: Bound<'_>, x: &mut DeviceBuffer<'_, u8>) -> Result<()> {
    let [mut first, mut second] = bound.create_streams()?;
    let mut head = bound.alloc_pinned::<u8>(64)?;
    first.scope(|a| {
        let mut x = a.lend(x);
        a.fill_bytes(&mut x, 1)?;
        let view = x.slice(..64)?;
        second.scope(|b| b.download(&mut head, &view))
    })
}

fn main() {}
