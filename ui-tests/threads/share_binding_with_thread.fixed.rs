use ascend_typestate::{Context, Result};
use std::thread;

fn run(context: &Context<'_>) -> Result<()> {
    thread::scope(|threads| {
        threads.spawn(|| context.bind()?.alloc_zeroed::<u8>(64).map(drop));
    });
    Ok(())
}

fn main() {}
