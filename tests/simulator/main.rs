//! The simulator, driven through the raw C table.

mod replay;
