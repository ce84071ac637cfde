//! In C, nothing warns that this is one stream more than the chip's documented limit leaves free.
use ascend_typestate::product::Atlas200iA2;
use ascend_typestate::{Bound, Result};

fn fill(bound: Bound<'_, Atlas200iA2>) -> Result<()> {
    let _streams = bound.create_streams::<512>()?;
    Ok(())
}

fn main() {}
