//! In C, `aclrtMalloc` fails with 107002 in a worker that never selected a device.
use ascend_typestate::{Result, Runtime};

fn worker(acl: &Runtime) -> Result<()> {
    let _weights = acl.alloc_zeroed::<f32>(1024)?;
    Ok(())
}

fn main() {}
