use ascend_typestate::{Context, Result};

fn run(context: Context<'_>) -> Result<()> {
    let bound = context.bind()?;
    bound.create_stream()?;
    context.destroy()?;
    Ok(())
}

fn main() {}
