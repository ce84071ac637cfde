//! In C, creating a stream on a thread that never made the context current fails with 107002.
use ascend_typestate::{Context, Result};

fn start(context: &Context<'_>) -> Result<()> {
    let _stream = context.create_stream()?;
    Ok(())
}

fn main() {}
