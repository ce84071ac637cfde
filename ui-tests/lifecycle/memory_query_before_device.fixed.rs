use ascend_typestate::{Result, Runtime};

fn banner(acl: &Runtime) -> Result<()> {
    println!("{:?}", acl.set_device(0)?.memory_info()?);
    Ok(())
}

fn main() {}
