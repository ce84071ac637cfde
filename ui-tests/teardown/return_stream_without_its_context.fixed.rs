use ascend_typestate::{Device, Result, Stream};

fn new_stream(device: &Device<'static>) -> Result<Stream<'static>> {
    let context = device.create_context()?;
    let stream = context.bind()?.create_stream()?;
    Ok(stream.into_owned())
}

fn main() {}
