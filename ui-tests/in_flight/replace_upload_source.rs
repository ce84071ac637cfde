//! In C, a wrapper that keeps one source for each destination frees the first while it is being
//! read.
use ascend_typestate::{Bound, Result};

fn run(bound: Bound<'_>) -> Result<()> {
    let mut x = bound.alloc_zeroed::<f32>(16)?;
    let mut source = bound.alloc_pinned::<f32>(16)?;
    let next = bound.alloc_pinned::<f32>(16)?;
    bound.create_stream()?.scope(|s| {
        let mut x = s.lend(&mut x);
        s.upload(&mut x, &source)?;
        source = next;
        s.upload(&mut x, &source)
    })
}

fn main() {}
