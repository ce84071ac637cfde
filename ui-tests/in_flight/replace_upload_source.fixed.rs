use ascend_typestate::{Bound, Result};

fn run(bound: Bound<'_>) -> Result<()> {
    let mut x = bound.alloc_zeroed::<f32>(16)?;
    let source = bound.alloc_pinned::<f32>(16)?;
    let next = bound.alloc_pinned::<f32>(16)?;
    bound.create_stream()?.scope(|s| {
        let mut x = s.lend(&mut x);
        s.upload(&mut x, &source)?;
        s.upload(&mut x, &next)
    })
}

fn main() {}
