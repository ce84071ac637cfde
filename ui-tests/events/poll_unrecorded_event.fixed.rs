use ascend_typestate::{Bound, Result, Stream};

fn is_done(bound: Bound<'_>, stream: &mut Stream<'_>) -> Result<bool> {
    let event = bound.create_event()?;
    let event = stream.scope(|s| s.record(event))?;
    event.is_reached()
}

fn main() {}
