//! What every handle stands on: checked calls into one runtime, and ordered teardown.

mod calls;
mod fork;
mod ledger;
mod ownership;
mod vendor_message;

pub(crate) use calls::{Handle, Host, call};
pub(crate) use fork::Birth;
pub(crate) use ledger::{DeviceSlot, InitHistory, Subscriptions, lock};
pub(crate) use ownership::{Borrow, Census, Child, Hold, Owned, Parent, Teardown};
