use ascend_typestate::{Result, Stream};

fn run(stream: &mut Stream<'_>) -> Result<()> {
    stream.scope(|s| {
        let _kept = Some(s);
        Ok(())
    })
}

fn main() {}
