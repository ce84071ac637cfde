//! In C, a library's fixed stream count is checked against no chip at all.
use ascend_typestate::product::Product;
use ascend_typestate::{Bound, Result};

fn fill<P: Product>(bound: Bound<'_, P>) -> Result<()> {
    let _few = bound.create_streams::<510>()?;
    let _many = bound.create_streams::<511>()?;
    Ok(())
}

fn main() {}
