use ascend_typestate::{Bound, Result};

fn run(bound: Bound<'_>) -> Result<()> {
    let mut host = bound.alloc_pinned::<f32>(16)?;
    let mut x = bound.alloc_zeroed::<f32>(16)?;
    bound.create_stream()?.scope(|s| {
        s.upload(&mut s.lend(&mut x), &host)?;
        Ok(())
    })?;
    host[0] = 1.0;
    Ok(())
}

fn main() {}
