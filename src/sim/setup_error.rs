//! A mistake in a test's own set-up.

/// A test named a device, a C function or a tensor that the simulator does not have, or described
/// a model that cannot exist.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(pub(super) String);
