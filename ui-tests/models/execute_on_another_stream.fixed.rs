use ascend_typestate::{Bound, Model, Result};

fn run(bound: Bound<'_>, model: &mut Model<'_>) -> Result<()> {
    let [mut first, mut second] = bound.create_streams()?;
    first.scope(|a| {
        let mut lent = a.lend_model(model);
        second.scope(|_| a.execute(&mut lent, &[], &mut []))
    })
}

fn main() {}
