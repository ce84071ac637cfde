use ascend_typestate::{Context, Result};

fn run(context: Context<'_>) -> Result<f32> {
    let samples = context.bind()?.alloc_pinned::<f32>(16)?;
    let first = samples[0];
    drop(samples);
    context.destroy()?;
    Ok(first)
}

fn main() {}
