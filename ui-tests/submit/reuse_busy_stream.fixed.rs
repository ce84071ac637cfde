use ascend_typestate::{Result, Stream};

fn run(stream: Stream<'_>) -> Result<()> {
    let pending = stream.submit((), |_, _| Ok(()));
    let (stream, ()) = pending.wait()?;
    stream.synchronize()?;
    Ok(())
}

fn main() {}
