use ascend_typestate::{Bound, PinnedBuffer, Result};

fn run(bound: Bound<'_>, host: &mut PinnedBuffer<'_, f32>) -> Result<()> {
    let [mut outer, mut inner] = bound.create_streams()?;
    let mut x = bound.alloc_zeroed::<f32>(16)?;
    outer.scope(|o| {
        inner.scope(|i| {
            let x = o.take_over(i, i.lend(&mut x))?;
            o.download(host, &x)
        })
    })
}

fn main() {}
