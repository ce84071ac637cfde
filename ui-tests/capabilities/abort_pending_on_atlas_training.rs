//! In C, code that cancels late work finds out on the chip that it cannot.
use ascend_typestate::product::AtlasTraining;
use ascend_typestate::{Pending, Result};

fn cancel(pending: &mut Pending<'_, AtlasTraining, ()>) -> Result<()> {
    pending.abort()
}

fn main() {}
