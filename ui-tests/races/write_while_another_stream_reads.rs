//! In C, one stream overwrites a buffer while another is still reading it.
use ascend_typestate::{Bound, DeviceBuffer, Result};

fn run(bound: Bound<'_>, x: &mut DeviceBuffer<'_, f32>) -> Result<()> {
    let [mut reader, mut writer] = bound.create_streams()?;
    let mut old = bound.alloc_pinned::<f32>(16)?;
    let new = bound.alloc_pinned::<f32>(16)?;
    reader.scope(|r| {
        r.download(&mut old, &r.share(x))?;
        writer.scope(|w| w.upload(&mut w.lend(x), &new))
    })
}

fn main() {}
