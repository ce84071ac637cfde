//! Queued work: what it touches, when it runs, and what the host can know of it.
//!
//! Two things are tracked apart. A task has *run* once the scheduler has carried it out, which is
//! as late as it can. It is *confirmed* once a wait or a query has told the host so. Every detector
//! looks only at what is confirmed and at the waits between streams, so a mistake is found on every
//! run, whatever order the seed chose.

mod hazards;
mod order;
mod queue;
mod scheduler;
mod task;

pub(super) use hazards::{Access, Users};
pub(super) use order::{Mark, Point};
pub(super) use queue::Queue;
pub(super) use task::{Awaited, Work};
