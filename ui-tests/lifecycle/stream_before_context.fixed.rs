use ascend_typestate::{Device, Result};

fn start(device: &Device<'_>) -> Result<()> {
    let context = device.create_context()?;
    let _stream = context.bind()?.create_stream()?;
    Ok(())
}

fn main() {}
