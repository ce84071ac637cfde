//! In C, whether the chip reports operator timings is found out on the chip.
use ascend_typestate::product::Atlas200;
use ascend_typestate::{Result, Runtime};

fn watch(acl: &Runtime<Atlas200>) -> Result<()> {
    let _config = acl.create_subscribe_config()?;
    Ok(())
}

fn main() {}
