//! In C, unsubscribing before the wait can lose the records of the work that is still queued.
use ascend_typestate::state::Subscribed;
use ascend_typestate::{Model, Result, Stream};

fn run(stream: &mut Stream<'_>, mut model: Model<'_, Subscribed>) -> Result<()> {
    let (x, mut y) = (model.alloc_input::<f32>(0)?, model.alloc_output::<f32>(0)?);
    stream.scope(|s| {
        let mut lent = s.lend_model(&mut model);
        s.execute(&mut lent, &[&s.share(&x)], &mut [&mut s.lend(&mut y)])?;
        model.unsubscribe()?.unload()
    })
}

fn main() {}
