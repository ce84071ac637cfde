use ascend_typestate::{DeviceBuffer, Model, Result, Stream};

fn run(stream: &mut Stream<'_>, model: &mut Model<'_>, x: &DeviceBuffer<'_, f32>) -> Result<()> {
    let mut y = model.alloc_output::<f32>(0)?;
    stream.scope(|s| {
        let x = s.share(x);
        s.execute(&mut s.lend_model(model), &[&x], &mut [&mut s.lend(&mut y)])
    })
}

fn main() {}
