//! In C, an event keeps a pointer to its context, and using it afterwards crashes.
use ascend_typestate::{Context, Result};

fn run(context: Context<'_>) -> Result<()> {
    let event = context.bind()?.create_event()?;
    context.destroy()?;
    event.destroy()?;
    Ok(())
}

fn main() {}
