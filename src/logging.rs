//! Calling the program's own code where a panic must not pass.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Logs, as in `report!(Warn, "{error}")`.
///
/// The logger is the program's code and may panic, as `println!` does on a closed pipe. Unwinding
/// from here could skip a wait or a leak, and so free what the device is still using.
macro_rules! report {
    ($level:ident, $($message:tt)+) => {{
        $crate::logging::contain(|| log::log!(log::Level::$level, $($message)+));
    }};
}
pub(crate) use report;

/// The result of `call`, unless it panics.
pub(crate) fn contain<R>(call: impl FnOnce() -> R) -> Option<R> {
    // Dropping the payload could panic again.
    catch_unwind(AssertUnwindSafe(call))
        .map_err(mem::forget)
        .ok()
}
