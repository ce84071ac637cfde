use ascend_typestate::product::AtlasA3;
use ascend_typestate::{Pending, Result};

fn cancel(pending: &mut Pending<'_, AtlasA3, ()>) -> Result<()> {
    pending.abort()
}

fn main() {}
