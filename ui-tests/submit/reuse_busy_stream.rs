//! In C, a second user's wait consumes the only report of the first user's fault.
use ascend_typestate::{Result, Stream};

fn run(stream: Stream<'_>) -> Result<()> {
    let pending = stream.submit((), |_, _| Ok(()));
    stream.synchronize()?;
    pending.wait()?;
    Ok(())
}

fn main() {}
