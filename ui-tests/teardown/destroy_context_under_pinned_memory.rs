//! In C, pinned memory dangles once the last context has closed the device.
use ascend_typestate::{Context, Result};

fn run(context: Context<'_>) -> Result<f32> {
    let samples = context.bind()?.alloc_pinned::<f32>(16)?;
    context.destroy()?;
    let first = samples[0];
    Ok(first)
}

fn main() {}
