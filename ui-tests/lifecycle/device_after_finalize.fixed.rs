use ascend_typestate::{Result, Runtime};

fn run(acl: Runtime) -> Result<()> {
    acl.set_device(0)?.reset()?;
    acl.finalize()?;
    Ok(())
}

fn main() {}
