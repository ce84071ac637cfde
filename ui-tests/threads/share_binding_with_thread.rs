//! In C, setting the context on the thread that takes requests does nothing for its workers.
use ascend_typestate::{Context, Result};
use std::thread;

fn run(context: &Context<'_>) -> Result<()> {
    let bound = context.bind()?;
    thread::scope(|threads| {
        threads.spawn(|| bound.alloc_zeroed::<u8>(64).map(drop));
    });
    Ok(())
}

fn main() {}
