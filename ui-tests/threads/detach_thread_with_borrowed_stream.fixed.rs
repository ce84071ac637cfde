use ascend_typestate::{Context, Result};
use std::thread;

fn run(context: Context<'_>) -> Result<()> {
    let stream = context.bind()?.create_stream()?.into_owned();
    thread::spawn(move || stream.synchronize());
    Ok(())
}

fn main() {}
