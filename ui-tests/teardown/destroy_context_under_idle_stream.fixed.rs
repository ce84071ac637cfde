use ascend_typestate::{Context, Result};

fn run(context: Context<'_>) -> Result<()> {
    let stream = context.bind()?.create_stream()?;
    drop(stream);
    context.destroy()
}

fn main() {}
