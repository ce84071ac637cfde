use ascend_typestate::{DeviceBuffer, Result, Stream};

fn run(stream: &mut Stream<'_>, x: &mut DeviceBuffer<'_, u8>) -> Result<()> {
    stream.scope(|s| {
        let mut x = s.lend(x);
        let (from, mut to) = x.slice_mut(..256)?.split_at(128)?;
        s.copy(&mut to, &from)
    })
}

fn main() {}
