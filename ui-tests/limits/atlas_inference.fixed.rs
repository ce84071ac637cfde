use ascend_typestate::product::AtlasInference;
use ascend_typestate::{Bound, Result};

fn fill(bound: Bound<'_, AtlasInference>) -> Result<()> {
    let _streams = bound.create_streams::<1022>()?;
    Ok(())
}

fn main() {}
