//! In C, a chip that has no stream priorities accepts one without complaint.
use ascend_typestate::StreamPriority;
use ascend_typestate::product::AtlasA2;
use ascend_typestate::{Bound, Result, StreamOptions};

fn urgent(bound: Bound<'_, AtlasA2>) -> Result<()> {
    let options = StreamOptions::<AtlasA2>::new().priority(StreamPriority::new(0)?);
    let _stream = bound.create_stream_with(options)?;
    Ok(())
}

fn main() {}
