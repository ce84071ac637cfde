use ascend_typestate::{Model, Result};

fn run(mut model: Model<'_>) -> Result<()> {
    model.run::<f32>(&[&[1.0f32; 4]])?;
    model.unload()?;
    Ok(())
}

fn main() {}
