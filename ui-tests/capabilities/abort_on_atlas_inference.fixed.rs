use ascend_typestate::product::AtlasA2;
use ascend_typestate::{Result, Stream};

fn watchdog(stream: &mut Stream<'_, AtlasA2>) -> Result<()> {
    stream.abort()
}

fn main() {}
