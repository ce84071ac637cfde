//! In C, destroying the current context leaves the thread with none, and the next call gets 107002.
use ascend_typestate::{Context, Result};

fn run(context: Context<'_>) -> Result<()> {
    let bound = context.bind()?;
    context.destroy()?;
    bound.create_stream()?;
    Ok(())
}

fn main() {}
