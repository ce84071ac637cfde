use ascend_typestate::product::SupportsSubscription;
use ascend_typestate::{Result, Runtime};

fn watch<P: SupportsSubscription>(acl: &Runtime<P>) -> Result<()> {
    let _config = acl.create_subscribe_config()?;
    Ok(())
}

fn main() {}
