//! In C, `aclFinalize` does not look for open devices, and using one afterwards is undefined.
use ascend_typestate::{Result, Runtime};

fn run(acl: Runtime) -> Result<()> {
    let device = acl.set_device(0)?;
    acl.finalize()?;
    device.reset()?;
    Ok(())
}

fn main() {}
