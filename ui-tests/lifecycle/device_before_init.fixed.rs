use ascend_typestate::product::AtlasA2;
use ascend_typestate::{Acl, Config, Result};

fn main() -> Result<()> {
    let acl = Acl::load()?.init::<AtlasA2>(&Config::default())?;
    let _device = acl.set_device(0)?;
    Ok(())
}
