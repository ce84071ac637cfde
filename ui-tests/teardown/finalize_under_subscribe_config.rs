//! In C, the config is then destroyed after profiling has been shut down.
use ascend_typestate::{Result, Runtime};

fn run(acl: Runtime) -> Result<()> {
    let config = acl.create_subscribe_config()?;
    acl.finalize()?;
    drop(config);
    Ok(())
}

fn main() {}
