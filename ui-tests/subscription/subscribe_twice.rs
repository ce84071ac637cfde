//! In C, a second `aclprofModelSubscribe` on one model fails with 148046.
use ascend_typestate::{Model, Result, Runtime};

fn run(acl: &Runtime, model: Model<'_>) -> Result<()> {
    let (model, _records) = model.subscribe(acl.create_subscribe_config()?)?;
    let (_model, _more) = model.subscribe(acl.create_subscribe_config()?)?;
    Ok(())
}

fn main() {}
