//! In C, nothing warns that this is one stream more than the chip's documented limit leaves free.
use ascend_typestate::product::AtlasA3;
use ascend_typestate::{Bound, Result};

fn fill(bound: Bound<'_, AtlasA3>) -> Result<()> {
    let _streams = bound.create_streams::<1984>()?;
    Ok(())
}

fn main() {}
