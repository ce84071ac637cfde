use ascend_typestate::{Model, Result, SubscribeConfig};

fn run(model: Model<'_>, config: SubscribeConfig<'_>) -> Result<()> {
    let (model, _records) = model.subscribe(config)?;
    model.unsubscribe()?.unload()
}

fn main() {}
