//! In C, a forced reset destroys the default context under those who are using it.
use ascend_typestate::{Device, Result};

fn run(device: Device<'_>) -> Result<()> {
    let context = device.default_context()?;
    device.force_reset()?;
    drop(context);
    Ok(())
}

fn main() {}
