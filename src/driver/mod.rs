//! The seam between the safe layer and whatever answers its C calls.
//!
//! [`table`] declares each C function once. The [`Driver`] trait, the loaded function pointers,
//! the ABI check and the simulator's C exports are all expansions of it.

#[cfg(feature = "verify-abi")]
mod abi;
pub mod codes;
mod dispatch;
mod interface;
mod loader;
mod table;
pub mod types;

pub(crate) use dispatch::Dispatch;
pub use interface::{Driver, Function, HostSlot, Library};
pub(crate) use loader::{discover, load_from};
