//! Evidence for the crate's promise that does not depend on someone having thought of the case.

mod audit;
mod corners;
mod failing_calls;
mod fixtures;
mod journal;
mod random;
#[path = "../support/rig.rs"]
mod rig;
mod worker;
