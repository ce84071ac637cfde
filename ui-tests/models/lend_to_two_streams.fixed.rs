use ascend_typestate::{Bound, Model, Result};

fn run(bound: Bound<'_>, model: &mut Model<'_>) -> Result<()> {
    let [mut first, mut second] = bound.create_streams()?;
    first.scope(|a| {
        let _lent = a.lend_model(model);
        Ok(())
    })?;
    second.scope(|b| {
        let _lent = b.lend_model(model);
        Ok(())
    })
}

fn main() {}
