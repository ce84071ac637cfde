//! Huawei Ascend's AscendCL, checked at compile time.
#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

pub mod config;
mod data_type;
mod driver;
mod error;
mod host;
mod lifecycle;
mod logging;
pub mod memory;
pub mod model;
pub mod product;
pub mod profiling;
mod sealed;
#[cfg(feature = "sim")]
pub mod sim;
mod stream;
mod unbound;

pub use config::settings::Config;
pub use data_type::{DataType, Element};
pub use error::{Error, ErrorKind, Failed, Result};
pub use lifecycle::{Acl, Bound, Context, Device, MemoryInfo, Runtime, Version};
pub use memory::buffers::{DeviceBuffer, PinnedBuffer};
pub use model::handle::Model;
pub use profiling::config::SubscribeConfig;
pub use stream::{
    Completion, Event, Lent, Pending, Scope, Shared, Source, Stream, StreamOptions, StreamPriority,
};

/// The states of [`Acl`], [`Event`] and [`Model`], and the bounds that name a missing step.
///
/// A method that needs a state asks for one of the traits here. The compiler then says which step
/// is missing, where one `impl` block for each state would only say "method not found".
pub mod state {
    pub use crate::lifecycle::state::{
        AfterInit, AfterSetDevice, ContextBound, DeviceSet, HasContext, HasDevice, Initialized,
        Uninitialized,
    };
    pub use crate::model::subscribe::{IsSubscribed, IsUnsubscribed, Subscribed, Unsubscribed};
    pub use crate::stream::{IsRecorded, Recorded, Unrecorded};
}

/// The raw driver, for the simulator's C library and this crate's own tests. It is not part of
/// the API and may change in any release.
#[doc(hidden)]
pub mod __driver {
    pub use crate::driver::{Driver, Function, codes, types};
}
