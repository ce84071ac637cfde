//! In C, the model overwrites its input while later operators still read it.
use ascend_typestate::{Model, Result, Stream};

fn run(stream: &mut Stream<'_>, model: &mut Model<'_>) -> Result<()> {
    let mut x = model.alloc_input::<f32>(0)?;
    stream.scope(|s| {
        let mut model = s.lend_model(model);
        let mut x = s.lend(&mut x);
        s.execute(&mut model, &[&x.slice(..)?], &mut [&mut x])
    })
}

fn main() {}
