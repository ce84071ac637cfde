use ascend_typestate::{Bound, Result};

fn run(bound: Bound<'_>) -> Result<()> {
    let mut from = bound.alloc_pinned::<f32>(16)?;
    let mut to = bound.alloc_zeroed::<f32>(16)?;
    bound.create_stream()?.scope(|s| {
        let from = s.lend_pinned(&mut from);
        s.copy(&mut s.lend(&mut to), &from)
    })
}

fn main() {}
