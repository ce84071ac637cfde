//! In C, `aclprofModelUnSubscribe` then fails with 100011, as if the model did not exist.
use ascend_typestate::{Model, Result};

fn run(model: Model<'_>) -> Result<()> {
    model.unsubscribe()?.unload()
}

fn main() {}
