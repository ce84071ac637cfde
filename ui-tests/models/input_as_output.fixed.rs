use ascend_typestate::{Model, Result, Stream};

fn run(stream: &mut Stream<'_>, model: &mut Model<'_>) -> Result<()> {
    let mut x = model.alloc_input::<f32>(0)?;
    let mut y = model.alloc_output::<f32>(0)?;
    stream.scope(|s| {
        let mut model = s.lend_model(model);
        let x = s.lend(&mut x);
        s.execute(&mut model, &[&x], &mut [&mut s.lend(&mut y)])
    })
}

fn main() {}
