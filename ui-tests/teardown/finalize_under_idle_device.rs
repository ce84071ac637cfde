//! In C, a clean-up handler that runs after `aclFinalize` can crash, on some chips only.
use ascend_typestate::{Result, Runtime};

fn run(acl: Runtime) -> Result<()> {
    let _device = acl.set_device(0)?;
    acl.finalize()
}

fn main() {}
