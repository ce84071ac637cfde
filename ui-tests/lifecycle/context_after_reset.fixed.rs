use ascend_typestate::{Device, Result};

fn run(device: Device<'_>) -> Result<()> {
    device.create_context()?.destroy()?;
    device.reset()?;
    Ok(())
}

fn main() {}
