//! What goes wrong, and how it is told.

mod failed;
mod kind;
mod report;

pub use failed::Failed;
pub use kind::ErrorKind;
pub use report::{Error, Result};
