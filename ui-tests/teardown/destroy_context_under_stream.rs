//! In C, destroying a context destroys its streams and leaves their handles dangling.
use ascend_typestate::{Context, Result};

fn run(context: Context<'_>) -> Result<()> {
    let stream = context.bind()?.create_stream()?;
    context.destroy()?;
    stream.synchronize()?;
    Ok(())
}

fn main() {}
