//! In C, a model silently belongs to whichever context happens to be current.
use ascend_typestate::{Device, Result};

fn start(device: &Device<'_>) -> Result<()> {
    let _model = device.load_model("net.om")?;
    Ok(())
}

fn main() {}
