use ascend_typestate::{Model, Result};

fn run(model: Model<'_>) -> Result<()> {
    let name = model.inputs()[0].name().to_owned();
    model.unload()?;
    println!("{name}");
    Ok(())
}

fn main() {}
