//! The machinery under every simulated C function: the lock, the state, and the way in from C.

mod abi;
mod call;
mod counter;
mod dispatch;
mod id;
mod process;
mod resources;
mod rng;
mod state;

pub(super) use abi::{Code, ModelId, Out, required, required_pointer};
pub(super) use call::{Call, PATIENCE, Shared};
pub(super) use dispatch::Host;
pub(super) use id::{Id, IdMap, NumberMap};
pub(super) use process::ThreadKey;
pub(super) use rng::Rng;
pub(super) use state::{Outcome, Refusal, State};
