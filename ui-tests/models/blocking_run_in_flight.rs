//! In C, a model's first execution fixes it as blocking or queued, and the other call then fails.
use ascend_typestate::{Model, Result, Stream};

fn run(stream: &mut Stream<'_>, model: &mut Model<'_>) -> Result<Vec<Vec<f32>>> {
    let (x, mut y) = (model.alloc_input::<f32>(0)?, model.alloc_output::<f32>(0)?);
    stream.scope(|s| {
        let mut lent = s.lend_model(model);
        s.execute(&mut lent, &[&s.share(&x)], &mut [&mut s.lend(&mut y)])?;
        model.run(&[&[1.0f32; 4]])
    })
}

fn main() {}
