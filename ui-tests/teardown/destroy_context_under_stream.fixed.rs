use ascend_typestate::{Context, Result};

fn run(context: Context<'_>) -> Result<()> {
    let stream = context.bind()?.create_stream()?;
    stream.synchronize()?;
    drop(stream);
    context.destroy()?;
    Ok(())
}

fn main() {}
