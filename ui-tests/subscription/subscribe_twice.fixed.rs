use ascend_typestate::{Model, Result, Runtime};

fn run(acl: &Runtime, model: Model<'_>) -> Result<()> {
    let (model, _records) = model.subscribe(acl.create_subscribe_config()?)?;
    let model = model.unsubscribe()?;
    let (_model, _more) = model.subscribe(acl.create_subscribe_config()?)?;
    Ok(())
}

fn main() {}
