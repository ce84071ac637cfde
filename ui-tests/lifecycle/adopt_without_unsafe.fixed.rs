use ascend_typestate::product::AnyProduct;
use ascend_typestate::{Acl, Result};

fn main() -> Result<()> {
    let loaded = Acl::load()?;
    // SAFETY: the host program has called `aclInit`, and never finalizes or force-resets.
    let _acl = unsafe { loaded.adopt::<AnyProduct>()? };
    Ok(())
}
