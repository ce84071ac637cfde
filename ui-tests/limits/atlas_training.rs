//! In C, nothing warns that this is one stream more than the chip's documented limit leaves free.
use ascend_typestate::product::AtlasTraining;
use ascend_typestate::{Bound, Result};

fn fill(bound: Bound<'_, AtlasTraining>) -> Result<()> {
    let _streams = bound.create_streams::<2048>()?;
    Ok(())
}

fn main() {}
