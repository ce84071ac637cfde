//! In C, `aclrtCreateContext` opens the device by itself, and a matching reset then fails with
//! 507007.
use ascend_typestate::product::AtlasA2;
use ascend_typestate::{Acl, Config, Result};

fn main() -> Result<()> {
    let acl = Acl::load()?.init::<AtlasA2>(&Config::default())?;
    let _context = acl.create_context()?;
    Ok(())
}
