use ascend_typestate::product::AtlasA2;
use ascend_typestate::{Acl, Config, Result};

fn main() -> Result<()> {
    let acl = Acl::load()?.init::<AtlasA2>(&Config::default())?;
    let _config = acl.create_subscribe_config()?;
    Ok(())
}
