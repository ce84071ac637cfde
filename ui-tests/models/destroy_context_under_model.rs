//! In C, destroying a context deletes its models and leaves their ids dangling.
use ascend_typestate::{Context, Result};

fn run(context: Context<'_>) -> Result<()> {
    let model = context.bind()?.load_model("net.om")?;
    context.destroy()?;
    model.unload()?;
    Ok(())
}

fn main() {}
