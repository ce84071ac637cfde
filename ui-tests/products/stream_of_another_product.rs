//! In C, code that was tuned for one chip takes a handle from any other.
use ascend_typestate::product::{AtlasA2, AtlasInference};
use ascend_typestate::{Bound, Result, Stream};

fn tuned_for_a2(_: &Stream<'_, AtlasA2>) {}

fn run(bound: Bound<'_, AtlasInference>) -> Result<()> {
    tuned_for_a2(&bound.create_stream()?);
    Ok(())
}

fn main() {}
