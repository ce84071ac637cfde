use ascend_typestate::{Context, Result};

fn run(context: Context<'_>) -> Result<()> {
    let event = context.bind()?.create_event()?;
    event.destroy()?;
    context.destroy()?;
    Ok(())
}

fn main() {}
