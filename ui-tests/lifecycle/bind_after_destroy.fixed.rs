use ascend_typestate::{Context, Result};

fn run(context: Context<'_>) -> Result<()> {
    context.bind()?.create_stream()?.synchronize()?;
    context.destroy()?;
    Ok(())
}

fn main() {}
