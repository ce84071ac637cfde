//! Offline models (`.om` files): their tensors, and what [`Model`](crate::Model) runs on.

mod batch;
mod blocking;
mod datasets;
mod describe;
mod execute;
pub(crate) mod handle;
mod host_tensor;
mod loaded;
pub(crate) mod subscribe;
mod tensor_info;

pub use execute::{Input, LentModel, Output};
pub use host_tensor::{HostInput, HostTensor};
pub use tensor_info::TensorInfo;
