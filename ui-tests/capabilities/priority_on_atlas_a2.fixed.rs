use ascend_typestate::StreamPriority;
use ascend_typestate::product::AtlasInference;
use ascend_typestate::{Bound, Result, StreamOptions};

fn urgent(bound: Bound<'_, AtlasInference>) -> Result<()> {
    let options = StreamOptions::<AtlasInference>::new().priority(StreamPriority::new(0)?);
    let _stream = bound.create_stream_with(options)?;
    Ok(())
}

fn main() {}
