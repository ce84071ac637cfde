use ascend_typestate::product::Ascend950;
use ascend_typestate::{Bound, Result};

fn fill(bound: Bound<'_, Ascend950>) -> Result<()> {
    let _streams = bound.create_streams::<1983>()?;
    Ok(())
}

fn main() {}
