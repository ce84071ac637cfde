//! In C, nothing marks the promise that another library keeps the runtime alive.
use ascend_typestate::product::AnyProduct;
use ascend_typestate::{Acl, Result};

fn main() -> Result<()> {
    let loaded = Acl::load()?;
    let _acl = loaded.adopt::<AnyProduct>()?;
    Ok(())
}
