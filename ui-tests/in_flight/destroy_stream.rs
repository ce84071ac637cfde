//! In C, using a stream during or after its destruction is a use after free.
use ascend_typestate::{Result, Stream};

fn run(mut stream: Stream<'_>) -> Result<()> {
    stream.scope(|_| {
        drop(stream);
        Ok(())
    })
}

fn main() {}
