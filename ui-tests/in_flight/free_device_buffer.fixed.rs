use ascend_typestate::{Bound, PinnedBuffer, Result};

fn run(bound: Bound<'_>, host: &PinnedBuffer<'_, f32>) -> Result<()> {
    let mut x = bound.alloc_zeroed::<f32>(16)?;
    bound
        .create_stream()?
        .scope(|s| s.upload(&mut s.lend(&mut x), host))
}

fn main() {}
