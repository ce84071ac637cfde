//! In C, losing track of a queued copy does not stop the device from running it.
use ascend_typestate::{Bound, PinnedBuffer, Result};

fn run(bound: Bound<'_>, host: &PinnedBuffer<'_, f32>) -> Result<Vec<f32>> {
    let mut x = bound.alloc_zeroed::<f32>(16)?;
    bound.create_stream()?.scope(|s| {
        let mut loan = s.lend(&mut x);
        s.upload(&mut loan, host)?;
        std::mem::forget(loan);
        x.to_vec()
    })
}

fn main() {}
