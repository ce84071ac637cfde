//! Chooses what an example runs on.

use ascend_typestate::product::AtlasA2;
use ascend_typestate::sim::Simulator;
use ascend_typestate::state::Uninitialized;
use ascend_typestate::{Acl, ErrorKind, Result};

/// The installed runtime, or the simulator if nothing is installed.
///
/// A broken installation is an error: a program must never run on a fake by accident.
pub fn real_or_simulated() -> Result<(Acl<Uninitialized>, Option<Simulator>)> {
    match Acl::load() {
        Ok(acl) => {
            println!("running on the installed runtime: {:?}", acl.libraries());
            Ok((acl, None))
        }
        Err(error) if error.kind() == ErrorKind::NotInstalled => {
            println!("running on the simulator: no CANN installation was found");
            let sim = Simulator::builder()
                .product::<AtlasA2>()
                .print_violations(true)
                .build();
            Ok((Acl::simulated(&sim), Some(sim)))
        }
        Err(error) => Err(error),
    }
}
