//! In C, the caller frees a buffer as soon as it loses track of the work that uses it.
use ascend_typestate::{Bound, Result};

fn run(bound: Bound<'_>) -> Result<()> {
    let mut x = bound.alloc_zeroed::<f32>(16)?.into_owned();
    let pending = bound.create_stream()?.submit(&mut x, |_, _| Ok(()));
    std::mem::forget(pending);
    Ok(())
}

fn main() {}
