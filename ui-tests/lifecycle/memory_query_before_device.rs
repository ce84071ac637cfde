//! In C, a version banner that also prints free memory fails with 107002.
use ascend_typestate::{Result, Runtime};

fn banner(acl: &Runtime) -> Result<()> {
    println!("{:?}", acl.memory_info()?);
    Ok(())
}

fn main() {}
