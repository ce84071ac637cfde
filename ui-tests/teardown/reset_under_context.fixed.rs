use ascend_typestate::{Device, Result};

fn run(device: Device<'_>) -> Result<()> {
    let context = device.create_context()?;
    context.destroy()?;
    device.reset()?;
    Ok(())
}

fn main() {}
