//! In C, a task that resumes on another thread finds no context there, or the wrong one.
use ascend_typestate::{Context, Result};

async fn handle(context: Context<'static>) -> Result<()> {
    let bound = context.bind()?;
    tokio::task::yield_now().await;
    bound.create_stream().map(drop)
}

fn serve(context: Context<'static>) {
    tokio::spawn(handle(context));
}

fn main() {}
