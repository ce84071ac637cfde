use ascend_typestate::{Model, Result, Runtime};

fn run(acl: &Runtime, first: Model<'_>, second: Model<'_>) -> Result<()> {
    let config = acl.create_subscribe_config()?;
    let _first = first.subscribe(config)?;
    let config = acl.create_subscribe_config()?;
    let _second = second.subscribe(config)?;
    Ok(())
}

fn main() {}
