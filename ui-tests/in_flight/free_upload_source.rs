//! In C, `aclrtFreeHost` does not wait, and the device reads freed memory.
use ascend_typestate::{Bound, Result};

fn run(bound: Bound<'_>) -> Result<()> {
    let mut x = bound.alloc_zeroed::<f32>(16)?;
    bound.create_stream()?.scope(|s| {
        let staging = bound.alloc_pinned::<f32>(16)?;
        s.upload(&mut s.lend(&mut x), &staging)
    })
}

fn main() {}
