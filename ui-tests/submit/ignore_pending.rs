//! In C, a failure of work that nobody waits for surfaces in some later call.
use ascend_typestate::{Result, Stream};

fn run(stream: Stream<'_>) -> Result<()> {
    #[deny(unused_must_use)]
    stream.submit((), |_, _| Ok(()));
    Ok(())
}

fn main() {}
