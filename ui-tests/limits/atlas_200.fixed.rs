use ascend_typestate::product::Atlas200;
use ascend_typestate::{Bound, Result};

fn fill(bound: Bound<'_, Atlas200>) -> Result<()> {
    let _streams = bound.create_streams::<1022>()?;
    Ok(())
}

fn main() {}
