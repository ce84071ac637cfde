use ascend_typestate::product::AnyProduct;
use ascend_typestate::{Acl, Config, Result};

fn main() -> Result<()> {
    let acl = Acl::load()?.init::<AnyProduct>(&Config::default())?;
    acl.finalize()
}
