//! In C, `aclrtMemcpy` is not ordered against any stream, so it races with the upload.
use ascend_typestate::{Bound, PinnedBuffer, Result};

fn run(bound: Bound<'_>, host: &PinnedBuffer<'_, f32>) -> Result<Vec<f32>> {
    let mut x = bound.alloc_zeroed::<f32>(16)?;
    bound.create_stream()?.scope(|s| {
        s.upload(&mut s.lend(&mut x), host)?;
        x.to_vec()
    })
}

fn main() {}
