use ascend_typestate::{Context, Result};

fn start(context: &Context<'_>) -> Result<()> {
    let _stream = context.bind()?.create_stream()?;
    Ok(())
}

fn main() {}
