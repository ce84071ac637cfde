//! In C, resetting a device before its contexts are destroyed is undefined.
use ascend_typestate::{Device, Result};

fn run(device: Device<'_>) -> Result<()> {
    let context = device.create_context()?;
    device.reset()?;
    context.destroy()?;
    Ok(())
}

fn main() {}
