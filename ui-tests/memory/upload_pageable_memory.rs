//! In C, a queued copy from ordinary memory succeeds on CANN 8 and misbehaves later.
use ascend_typestate::{DeviceBuffer, Result, Stream};

fn run(stream: &mut Stream<'_>, x: &mut DeviceBuffer<'_, f32>, host: &Vec<f32>) -> Result<()> {
    stream.scope(|s| s.upload(&mut s.lend(x), host))
}

fn main() {}
