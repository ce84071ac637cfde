use ascend_typestate::product::AtlasA3;
use ascend_typestate::{Bound, Result};

fn fill(bound: Bound<'_, AtlasA3>) -> Result<()> {
    let _streams = bound.create_streams::<1983>()?;
    Ok(())
}

fn main() {}
