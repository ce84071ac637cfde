use ascend_typestate::{DeviceBuffer, PinnedBuffer, Result, Stream};

fn run(
    stream: &mut Stream<'_>,
    x: &mut DeviceBuffer<'_, f32>,
    host: &PinnedBuffer<'_, f32>,
) -> Result<()> {
    stream.scope(|s| s.upload(&mut s.lend(x), host))
}

fn main() {}
