use ascend_typestate::{Result, Runtime};

fn shut_down(acl: Runtime) -> Result<()> {
    acl.finalize()
}

fn main() {}
