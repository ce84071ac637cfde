use ascend_typestate::product::Atlas200iA2;
use ascend_typestate::{Result, Runtime};

fn watch(acl: &Runtime<Atlas200iA2>) -> Result<()> {
    let _config = acl.create_subscribe_config()?;
    Ok(())
}

fn main() {}
