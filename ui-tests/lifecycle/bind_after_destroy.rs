//! In C, binding a destroyed context fails, or binds another one that has reused its address.
use ascend_typestate::{Context, Result};

fn run(context: Context<'_>) -> Result<()> {
    context.destroy()?;
    context.bind()?.create_stream()?.synchronize()?;
    Ok(())
}

fn main() {}
