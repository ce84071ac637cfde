use ascend_typestate::{Device, Result};

fn run(device: Device<'_>) -> Result<()> {
    let context = device.default_context()?;
    drop(context);
    device.force_reset()?;
    Ok(())
}

fn main() {}
