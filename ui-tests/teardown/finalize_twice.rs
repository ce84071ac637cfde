//! In C, a second finalize fails with 100037, or takes the runtime from another library.
use ascend_typestate::{Result, Runtime};

fn shut_down(acl: Runtime) -> Result<()> {
    acl.finalize()?;
    acl.finalize()
}

fn main() {}
