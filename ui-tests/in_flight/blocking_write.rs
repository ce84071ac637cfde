//! In C, `aclrtMemcpy` overwrites the buffer while the download is reading it.
use ascend_typestate::{Bound, PinnedBuffer, Result};

fn run(bound: Bound<'_>, host: &mut PinnedBuffer<'_, f32>) -> Result<()> {
    let mut x = bound.alloc_zeroed::<f32>(16)?;
    bound.create_stream()?.scope(|s| {
        s.download(host, &s.share(&x))?;
        x.copy_from_slice(&[1.0; 16])
    })
}

fn main() {}
