//! In C, the inner function frees its buffer while the outer stream still has work queued on it.
use ascend_typestate::{Bound, PinnedBuffer, Result};

fn run(bound: Bound<'_>, host: &mut PinnedBuffer<'_, f32>) -> Result<()> {
    let [mut outer, mut inner] = bound.create_streams()?;
    outer.scope(|o| {
        let mut x = bound.alloc_zeroed::<f32>(16)?;
        inner.scope(|i| {
            let x = o.take_over(i, i.lend(&mut x))?;
            o.download(host, &x)
        })
    })
}

fn main() {}
