//! The error of a call that consumed something.

use std::fmt;

use super::Error;

/// The error of a call that consumed something, with that thing handed back.
///
/// `?` turns it into an [`Error`] and drops the rest. `Box<dyn Error>` and `anyhow` would keep the
/// rest, and cannot if it is borrowed: put `.map_err(Failed::into_error)` before their `?`.
pub struct Failed<T> {
    error: Error,
    value: T,
}

impl<T> Failed<T> {
    pub(crate) fn new(error: Error, value: T) -> Self {
        Self { error, value }
    }

    /// What went wrong.
    pub fn error(&self) -> &Error {
        &self.error
    }

    /// What went wrong. What the call had consumed is dropped.
    pub fn into_error(self) -> Error {
        self.error
    }

    /// What went wrong, and what the call had consumed.
    pub fn into_parts(self) -> (Error, T) {
        (self.error, self.value)
    }
}

impl<T> From<Failed<T>> for Error {
    fn from(failed: Failed<T>) -> Self {
        failed.error
    }
}

impl<T> fmt::Debug for Failed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.error, f)
    }
}

impl<T> fmt::Display for Failed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.error, f)
    }
}

impl<T> std::error::Error for Failed<T> {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.error.source()
    }
}
