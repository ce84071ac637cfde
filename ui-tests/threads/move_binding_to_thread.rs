//! In C, a new thread has no current context, and its first call fails with 107002.
use ascend_typestate::{Context, Result};
use std::thread;

fn run(context: &Context<'_>) -> Result<()> {
    let bound = context.bind()?;
    thread::scope(|threads| {
        threads.spawn(move || bound.create_stream().map(drop));
    });
    Ok(())
}

fn main() {}
