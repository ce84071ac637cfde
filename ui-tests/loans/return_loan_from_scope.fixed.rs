use ascend_typestate::{DeviceBuffer, Result, Stream};

fn run(stream: &mut Stream<'_>, x: &mut DeviceBuffer<'_, f32>) -> Result<()> {
    let _len = stream.scope(|s| Ok(s.lend(x).len()))?;
    Ok(())
}

fn main() {}
