//! In C, a library cannot tell its callers that it needs a chip with operator subscription.
use ascend_typestate::product::Product;
use ascend_typestate::{Result, Runtime};

fn watch<P: Product>(acl: &Runtime<P>) -> Result<()> {
    let _config = acl.create_subscribe_config()?;
    Ok(())
}

fn main() {}
