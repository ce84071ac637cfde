use ascend_typestate::{Device, Result};

fn start(device: &Device<'_>) -> Result<()> {
    let context = device.create_context()?;
    let _model = context.bind()?.load_model("net.om")?;
    Ok(())
}

fn main() {}
