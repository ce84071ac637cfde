//! In C, the library closes the config's pipe and writes -1 over its descriptor when it is done.
use ascend_typestate::{Model, Result, Runtime};

fn run(acl: &Runtime, first: Model<'_>, second: Model<'_>) -> Result<()> {
    let config = acl.create_subscribe_config()?;
    let _first = first.subscribe(config)?;
    let _second = second.subscribe(config)?;
    Ok(())
}

fn main() {}
