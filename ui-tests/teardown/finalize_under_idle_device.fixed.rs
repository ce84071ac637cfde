use ascend_typestate::{Result, Runtime};

fn run(acl: Runtime) -> Result<()> {
    let device = acl.set_device(0)?;
    drop(device);
    acl.finalize()
}

fn main() {}
