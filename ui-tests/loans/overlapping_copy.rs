//! In C, a copy between overlapping ranges of one buffer is undefined.
use ascend_typestate::{DeviceBuffer, Result, Stream};

fn run(stream: &mut Stream<'_>, x: &mut DeviceBuffer<'_, u8>) -> Result<()> {
    stream.scope(|s| {
        let mut x = s.lend(x);
        let from = x.slice(..128)?;
        let mut to = x.slice_mut(64..192)?;
        s.copy(&mut to, &from)
    })
}

fn main() {}
