//! The typed way to a configuration. Each type fills in its part of the same tree that a file
//! gives.

mod data;
mod dumps;
mod layers;
mod profiler;
mod root;
mod section;

pub use data::DataDump;
pub use dumps::{Dump, ExceptionDump, KernelDump, OverflowDump, Watch, WatcherDump};
pub use layers::{Layers, Operand};
pub use profiler::Profiler;
pub use root::Builder;
