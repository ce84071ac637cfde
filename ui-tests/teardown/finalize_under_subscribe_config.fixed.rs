use ascend_typestate::{Result, Runtime};

fn run(acl: Runtime) -> Result<()> {
    let config = acl.create_subscribe_config()?;
    drop(config);
    acl.finalize()?;
    Ok(())
}

fn main() {}
