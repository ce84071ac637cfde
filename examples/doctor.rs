//! Prints what is installed, or why nothing usable was found. It never simulates.
//!
//! The exit status is 1 if an installation was found and does not work.

#[path = "support/machine.rs"]
mod machine;

use std::process::ExitCode;

use ascend_typestate::{Acl, Config, ErrorKind, Result};

fn examine() -> Result<()> {
    let acl = Acl::load()?;
    for library in acl.libraries() {
        println!("library:  {}", library.display());
    }
    let acl = acl.init(&Config::default())?;
    machine::describe(&acl)?;
    acl.finalize()
}

fn main() -> ExitCode {
    match examine() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            println!("{error}");
            ExitCode::from(u8::from(error.kind() != ErrorKind::NotInstalled))
        }
    }
}
