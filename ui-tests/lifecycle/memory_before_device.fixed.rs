use ascend_typestate::{Result, Runtime};

fn worker(acl: &Runtime) -> Result<()> {
    let device = acl.set_device(0)?;
    let context = device.default_context()?;
    let _weights = context.bind()?.alloc_zeroed::<f32>(1024)?;
    Ok(())
}

fn main() {}
