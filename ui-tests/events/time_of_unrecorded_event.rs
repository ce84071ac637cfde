//! In C, `aclrtEventElapsedTime` on an event that was never recorded fails with an internal error.
use ascend_typestate::{Bound, Result, Stream};

fn run(bound: Bound<'_>, stream: &mut Stream<'_>) -> Result<()> {
    let (start, end) = (bound.create_event()?, bound.create_event()?);
    let end = stream.scope(|s| s.record(end))?;
    println!("{:?}", end.duration_since(&start)?);
    Ok(())
}

fn main() {}
