//! In C, both sides of a copy are `void *`, so integers arrive as nonsense floats.
use ascend_typestate::{DeviceBuffer, PinnedBuffer, Result, Stream};

fn run(
    stream: &mut Stream<'_>,
    x: &mut DeviceBuffer<'_, f32>,
    host: &PinnedBuffer<'_, i32>,
) -> Result<()> {
    stream.scope(|s| s.upload(&mut s.lend(x), host))
}

fn main() {}
