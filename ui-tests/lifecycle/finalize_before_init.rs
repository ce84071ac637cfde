//! In C, clean-up code undoes a stage that was never reached, which may be another library's.
use ascend_typestate::{Acl, Result};

fn main() -> Result<()> {
    let acl = Acl::load()?;
    acl.finalize()
}
