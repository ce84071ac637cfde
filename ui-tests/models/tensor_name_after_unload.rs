//! In C, a tensor's name points into the model's description, and dangles when that is destroyed.
use ascend_typestate::{Model, Result};

fn run(model: Model<'_>) -> Result<()> {
    let name = model.inputs()[0].name();
    model.unload()?;
    println!("{name}");
    Ok(())
}

fn main() {}
