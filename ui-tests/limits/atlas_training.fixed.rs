use ascend_typestate::product::AtlasTraining;
use ascend_typestate::{Bound, Result};

fn fill(bound: Bound<'_, AtlasTraining>) -> Result<()> {
    let _streams = bound.create_streams::<2047>()?;
    Ok(())
}

fn main() {}
