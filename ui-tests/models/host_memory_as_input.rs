//! In C, a data buffer takes a host pointer, which the device then follows.
use ascend_typestate::{Model, PinnedBuffer, Result, Stream};

fn run(stream: &mut Stream<'_>, model: &mut Model<'_>, x: &PinnedBuffer<'_, f32>) -> Result<()> {
    let mut y = model.alloc_output::<f32>(0)?;
    stream.scope(|s| {
        let x = s.share_pinned(x);
        s.execute(&mut s.lend_model(model), &[&x], &mut [&mut s.lend(&mut y)])
    })
}

fn main() {}
