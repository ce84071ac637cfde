//! In C, calls after `aclFinalize` return success and their behaviour is undefined.
use ascend_typestate::{Result, Runtime};

fn run(acl: Runtime) -> Result<()> {
    acl.finalize()?;
    acl.set_device(0)?.reset()?;
    Ok(())
}

fn main() {}
