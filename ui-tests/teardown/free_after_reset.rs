//! In C, freeing memory after its device was reset fails with 507899, if it does not crash.
use ascend_typestate::{Device, Result};

fn run(device: Device<'_>) -> Result<()> {
    let context = device.default_context()?;
    let buffer = context.bind()?.alloc_zeroed::<u8>(64)?;
    drop(context);
    device.reset()?;
    drop(buffer);
    Ok(())
}

fn main() {}
