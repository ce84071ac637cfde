//! In C, nothing makes a program check the chip's name before it relies on the chip.
use ascend_typestate::product::{AnyProduct, AtlasA2};
use ascend_typestate::{Acl, Config, Result, Runtime};

fn main() -> Result<()> {
    let any = Acl::load()?.init::<AnyProduct>(&Config::default())?;
    let _a2: Runtime<AtlasA2> = any;
    Ok(())
}
