//! In C, a program never says which chips it was written for.
use ascend_typestate::{Acl, Config, Result};

fn main() -> Result<()> {
    let acl = Acl::load()?.init(&Config::default())?;
    acl.finalize()
}
