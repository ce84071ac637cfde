//! In C, a second `aclInit` returns 100002, ignores its configuration and still takes a reference.
use ascend_typestate::product::AtlasA2;
use ascend_typestate::{Acl, Config, Result};

fn main() -> Result<()> {
    let loaded = Acl::load()?;
    let _acl = loaded.init::<AtlasA2>(&Config::default())?;
    let _again = loaded.init::<AtlasA2>(&Config::default())?;
    Ok(())
}
