//! Stand-in models, and the functions of the vendor's model library under their C names.
#![allow(non_snake_case)]

mod dataset;
mod description;
mod execution;
mod job;
mod loading;
mod stand_in;
mod tensors;

pub(super) use dataset::{DataBuffer, Dataset};
pub(super) use description::Description;
pub(super) use job::Run;
pub(super) use loading::{Catalog, Model};
pub use stand_in::StandIn;
pub(super) use stand_in::{Compiled, Operator};
pub use tensors::{Inputs, Outputs};
