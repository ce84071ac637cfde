use ascend_typestate::{Result, Stream};

fn run(mut stream: Stream<'_>) -> Result<()> {
    stream.scope(|_| Ok(()))
}

fn main() {}
