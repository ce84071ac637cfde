//! In C, a stream count that suits one chip is found to be too high only on another.
use ascend_typestate::product::AnyProduct;
use ascend_typestate::{Bound, Result};

fn fill(bound: Bound<'_, AnyProduct>) -> Result<()> {
    let _streams = bound.create_streams::<511>()?;
    Ok(())
}

fn main() {}
