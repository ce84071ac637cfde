use ascend_typestate::{Context, Result};

async fn handle(context: Context<'static>) -> Result<()> {
    tokio::task::yield_now().await;
    let bound = context.bind()?;
    bound.create_stream().map(drop)
}

fn serve(context: Context<'static>) {
    tokio::spawn(handle(context));
}

fn main() {}
