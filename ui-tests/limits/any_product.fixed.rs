use ascend_typestate::product::AnyProduct;
use ascend_typestate::{Bound, Result};

fn fill(bound: Bound<'_, AnyProduct>) -> Result<()> {
    let _streams = bound.create_streams::<510>()?;
    Ok(())
}

fn main() {}
