//! In C, a stale model id fails with 145003, or names another model by then.
use ascend_typestate::{Model, Result};

fn run(mut model: Model<'_>) -> Result<()> {
    model.unload()?;
    model.run::<f32>(&[&[1.0f32; 4]])?;
    Ok(())
}

fn main() {}
