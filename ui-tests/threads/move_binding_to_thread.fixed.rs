use ascend_typestate::{Context, Result};
use std::thread;

fn run(context: &Context<'_>) -> Result<()> {
    thread::scope(|threads| {
        threads.spawn(move || context.bind()?.create_stream().map(drop));
    });
    Ok(())
}

fn main() {}
