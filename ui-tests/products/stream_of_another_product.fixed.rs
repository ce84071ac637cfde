use ascend_typestate::product::AtlasA2;
use ascend_typestate::{Bound, Result, Stream};

fn tuned_for_a2(_: &Stream<'_, AtlasA2>) {}

fn run(bound: Bound<'_, AtlasA2>) -> Result<()> {
    tuned_for_a2(&bound.create_stream()?);
    Ok(())
}

fn main() {}
