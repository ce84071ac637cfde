//! Huawei Ascend's AscendCL, checked at compile time.
#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

pub mod config;
mod data_type;
mod driver;
mod error;
pub mod product;
mod sealed;

pub use config::settings::Config;
pub use data_type::{DataType, Element};
pub use error::{Error, ErrorKind, Failed, Result};

/// The raw driver, for the simulator's C library and this crate's own tests. It is not part of
/// the API and may change in any release.
#[doc(hidden)]
pub mod __driver {
    pub use crate::driver::{Driver, Function, codes, types};
}
