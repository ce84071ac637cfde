//! In C, a model can write to a buffer that other streams are reading.
use ascend_typestate::{Model, Result, Stream};

fn run(stream: &mut Stream<'_>, model: &mut Model<'_>) -> Result<()> {
    let (x, y) = (model.alloc_input::<f32>(0)?, model.alloc_output::<f32>(0)?);
    stream.scope(|s| {
        let mut model = s.lend_model(model);
        s.execute(&mut model, &[&s.share(&x)], &mut [&mut s.share(&y)])
    })
}

fn main() {}
