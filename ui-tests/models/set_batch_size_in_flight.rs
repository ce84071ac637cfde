//! In C, setting the batch size overwrites an input that the running model is reading.
use ascend_typestate::{Model, Result, Stream};

fn run(stream: &mut Stream<'_>, model: &mut Model<'_>) -> Result<()> {
    let (x, mut y) = (model.alloc_input::<f32>(0)?, model.alloc_output::<f32>(0)?);
    stream.scope(|s| {
        let mut lent = s.lend_model(model);
        s.execute(&mut lent, &[&s.share(&x)], &mut [&mut s.lend(&mut y)])?;
        model.set_batch_size(8)
    })
}

fn main() {}
