use ascend_typestate::product::AtlasA2;
use ascend_typestate::{Bound, Result};

fn fill(bound: Bound<'_, AtlasA2>) -> Result<()> {
    let _streams = bound.create_streams::<1983>()?;
    Ok(())
}

fn main() {}
