//! In C, `aclrtFree` does not wait, and the upload lands in freed memory.
use ascend_typestate::{Bound, PinnedBuffer, Result};

fn run(bound: Bound<'_>, host: &PinnedBuffer<'_, f32>) -> Result<()> {
    bound.create_stream()?.scope(|s| {
        let mut x = bound.alloc_zeroed::<f32>(16)?;
        s.upload(&mut s.lend(&mut x), host)
    })
}

fn main() {}
