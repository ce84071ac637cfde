use ascend_typestate::{Bound, Result};

fn run(bound: Bound<'_>) -> Result<()> {
    let x = bound.alloc_zeroed::<f32>(16)?.into_owned();
    let pending = bound.create_stream()?.submit(x, |_, _| Ok(()));
    std::mem::forget(pending);
    Ok(())
}

fn main() {}
