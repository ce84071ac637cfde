//! In C, nothing keeps an input alive until the queued execution has read it.
use ascend_typestate::{Model, Result, Stream};

fn run(stream: &mut Stream<'_>, model: &mut Model<'_>) -> Result<()> {
    let (x, mut y) = (model.alloc_input::<f32>(0)?, model.alloc_output::<f32>(0)?);
    stream.scope(|s| s.execute(&mut s.lend_model(model), &[&x], &mut [&mut s.lend(&mut y)]))
}

fn main() {}
