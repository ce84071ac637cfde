//! In C, a watchdog finds out that the chip cannot abort a stream only when it has to.
use ascend_typestate::product::AtlasInference;
use ascend_typestate::{Result, Stream};

fn watchdog(stream: &mut Stream<'_, AtlasInference>) -> Result<()> {
    stream.abort()
}

fn main() {}
