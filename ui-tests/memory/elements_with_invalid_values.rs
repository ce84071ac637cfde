//! In C, the device may write any bytes into a type that allows only some.
use ascend_typestate::{Bound, Result};

fn run(bound: Bound<'_>) -> Result<()> {
    let _names = bound.alloc_pinned::<String>(8)?;
    Ok(())
}

fn main() {}
