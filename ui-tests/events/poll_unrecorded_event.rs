//! In C, an event that was never recorded can claim to be complete.
use ascend_typestate::{Bound, Result};

fn is_done(bound: Bound<'_>) -> Result<bool> {
    let event = bound.create_event()?;
    event.is_reached()
}

fn main() {}
