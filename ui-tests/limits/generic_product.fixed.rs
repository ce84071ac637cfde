use ascend_typestate::product::Product;
use ascend_typestate::product::{FitsIn, Streams};
use ascend_typestate::{Bound, Result};

fn fill<P: Product>(bound: Bound<'_, P>) -> Result<()>
where
    Streams<511>: FitsIn<P>,
{
    let _few = bound.create_streams::<510>()?;
    let _many = bound.create_streams::<511>()?;
    Ok(())
}

fn main() {}
