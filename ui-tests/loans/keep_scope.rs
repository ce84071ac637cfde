//! In C, work can be queued after the last wait, and then nothing waits for it.
use ascend_typestate::{Result, Stream};

fn run(stream: &mut Stream<'_>) -> Result<()> {
    let mut kept = None;
    stream.scope(|s| {
        kept = Some(s);
        Ok(())
    })
}

fn main() {}
