//! In C, `aclrtSetDevice` succeeds without `aclInit`, and later calls fail for no visible reason.
use ascend_typestate::{Acl, Result};

fn main() -> Result<()> {
    let acl = Acl::load()?;
    let _device = acl.set_device(0)?;
    Ok(())
}
