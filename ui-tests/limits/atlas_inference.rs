//! In C, nothing warns that this is one stream more than the chip's documented limit leaves free.
use ascend_typestate::product::AtlasInference;
use ascend_typestate::{Bound, Result};

fn fill(bound: Bound<'_, AtlasInference>) -> Result<()> {
    let _streams = bound.create_streams::<1023>()?;
    Ok(())
}

fn main() {}
