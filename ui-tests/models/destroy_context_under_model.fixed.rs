use ascend_typestate::{Context, Result};

fn run(context: Context<'_>) -> Result<()> {
    let model = context.bind()?.load_model("net.om")?;
    model.unload()?;
    context.destroy()?;
    Ok(())
}

fn main() {}
