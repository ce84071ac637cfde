use ascend_typestate::{Result, Runtime};

fn run(acl: Runtime) -> Result<()> {
    let device = acl.set_device(0)?;
    device.reset()?;
    acl.finalize()?;
    Ok(())
}

fn main() {}
