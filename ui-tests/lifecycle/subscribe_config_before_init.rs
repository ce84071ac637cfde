//! In C, nothing stops a profiling call from being made before `aclInit`.
use ascend_typestate::{Acl, Result};

fn main() -> Result<()> {
    let acl = Acl::load()?;
    let _config = acl.create_subscribe_config()?;
    Ok(())
}
