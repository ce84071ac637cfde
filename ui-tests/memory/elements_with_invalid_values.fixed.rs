use ascend_typestate::{Bound, Result};

fn run(bound: Bound<'_>) -> Result<()> {
    let _names = bound.alloc_pinned::<[u8; 32]>(8)?;
    Ok(())
}

fn main() {}
