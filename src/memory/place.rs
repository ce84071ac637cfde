//! The two kinds of memory that a stream can reach, as types.

use crate::driver::types::*;
use crate::sealed::Sealed;

/// The memory of a [`DeviceBuffer`](crate::DeviceBuffer).
#[derive(Debug)]
pub enum OnDevice {}

/// The memory of a [`PinnedBuffer`](crate::PinnedBuffer).
#[derive(Debug)]
pub enum Pinned {}

impl Sealed for OnDevice {}
impl Sealed for Pinned {}

/// A stream can copy from this memory to `M`. It cannot copy from host to host.
#[diagnostic::on_unimplemented(message = "a stream cannot copy from `{Self}` to `{M}` memory")]
pub trait CopiesTo<M>: Sealed {
    #[doc(hidden)]
    const KIND: aclrtMemcpyKind;
}

impl CopiesTo<OnDevice> for OnDevice {
    const KIND: aclrtMemcpyKind = ACL_MEMCPY_DEVICE_TO_DEVICE;
}

impl CopiesTo<Pinned> for OnDevice {
    const KIND: aclrtMemcpyKind = ACL_MEMCPY_DEVICE_TO_HOST;
}

impl CopiesTo<OnDevice> for Pinned {
    const KIND: aclrtMemcpyKind = ACL_MEMCPY_HOST_TO_DEVICE;
}
