use ascend_typestate::{Result, Stream};

fn run(stream: Stream<'_>) -> Result<()> {
    stream.submit((), |_, _| Ok(())).wait()?;
    Ok(())
}

fn main() {}
