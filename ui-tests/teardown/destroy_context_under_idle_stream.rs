//! In C, the stream's later destruction hits a stale handle, which may be somebody else's by then.
use ascend_typestate::{Context, Result};

fn run(context: Context<'_>) -> Result<()> {
    let _stream = context.bind()?.create_stream()?;
    context.destroy()
}

fn main() {}
