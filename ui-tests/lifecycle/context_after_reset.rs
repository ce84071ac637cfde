//! In C, this quietly opens the device again, and nothing ever closes it.
use ascend_typestate::{Device, Result};

fn run(device: Device<'_>) -> Result<()> {
    device.reset()?;
    device.create_context()?.destroy()?;
    Ok(())
}

fn main() {}
