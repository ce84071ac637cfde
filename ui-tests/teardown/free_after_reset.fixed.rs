use ascend_typestate::{Device, Result};

fn run(device: Device<'_>) -> Result<()> {
    let context = device.default_context()?;
    let buffer = context.bind()?.alloc_zeroed::<u8>(64)?;
    drop(buffer);
    drop(context);
    device.reset()?;
    Ok(())
}

fn main() {}
