//! In C, a detached thread goes on using a stream after its context is destroyed.
use ascend_typestate::{Context, Result};
use std::thread;

fn run(context: Context<'_>) -> Result<()> {
    let stream = context.bind()?.create_stream()?;
    thread::spawn(move || stream.synchronize());
    Ok(())
}

fn main() {}
