//! In C, the stream silently joins whichever context happens to be current.
use ascend_typestate::{Device, Result};

fn start(device: &Device<'_>) -> Result<()> {
    let _stream = device.create_stream()?;
    Ok(())
}

fn main() {}
