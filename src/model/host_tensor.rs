//! Tensors in ordinary host memory, for the blocking path.

use super::TensorInfo;
use crate::sealed::Sealed;
use crate::{DataType, Element, Error, ErrorKind, PinnedBuffer, Result};

/// Host elements that [`Model::run`](crate::Model::run) takes: a vector, an array, a slice
/// reference, a pinned buffer or a [`HostTensor`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an input of `run`",
    note = "pass a reference to a `Vec`, an array or a `&[T]` of numbers"
)]
pub trait HostInput: Sealed {
    #[doc(hidden)]
    fn typed_bytes(&self) -> (DataType, &[u8]);
}

macro_rules! host_inputs {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        impl<T: Element, $($generics)*> Sealed for $ty {}
        impl<T: Element, $($generics)*> HostInput for $ty {
            fn typed_bytes(&self) -> (DataType, &[u8]) {
                (T::DATA_TYPE, bytemuck::cast_slice::<T, u8>(&self[..]))
            }
        }
    )*};
}

host_inputs! {
    [] [T];
    [const N: usize] [T; N];
    [] Vec<T>;
    [] Box<[T]>;
    [] PinnedBuffer<'_, T>;
}

impl<H: HostInput + ?Sized> HostInput for &H {
    fn typed_bytes(&self) -> (DataType, &[u8]) {
        H::typed_bytes(self)
    }
}

impl Sealed for HostTensor {}
impl HostInput for HostTensor {
    fn typed_bytes(&self) -> (DataType, &[u8]) {
        (self.data_type, self.as_bytes())
    }
}

/// A tensor on the host whose element type is known only at run time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostTensor {
    name: String,
    data_type: DataType,
    shape: Vec<usize>,
    /// The bytes, in words so that they are aligned for every element type.
    words: Vec<u64>,
    bytes: usize,
}

impl HostTensor {
    /// Zeros in the type and current shape of `tensor`.
    pub fn zeroed(tensor: &TensorInfo) -> Self {
        let bytes = tensor.data_len() * tensor.element_size();
        Self {
            name: tensor.name.clone(),
            data_type: tensor.data_type,
            shape: tensor.shape.clone(),
            words: vec![0; bytes.div_ceil(size_of::<u64>())],
            bytes,
        }
    }

    /// The name of the model's tensor.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type of its elements.
    pub fn data_type(&self) -> DataType {
        self.data_type
    }

    /// Its dimensions.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The elements, if they are of type `T`.
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        self.check_type::<T>()?;
        Ok(bytemuck::cast_slice(self.as_bytes()))
    }

    /// The elements to write, if they are of type `T`.
    pub fn as_mut_slice<T: Element>(&mut self) -> Result<&mut [T]> {
        self.check_type::<T>()?;
        Ok(bytemuck::cast_slice_mut(self.as_mut_bytes()))
    }

    /// The bytes of the elements.
    pub fn as_bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.bytes]
    }

    /// The bytes of the elements, to write.
    pub fn as_mut_bytes(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.bytes]
    }

    fn check_type<T: Element>(&self) -> Result<()> {
        if self.data_type.is_held_by(T::DATA_TYPE) {
            return Ok(());
        }
        let detail = format!(
            "{:?} holds {}, not {}",
            self.name,
            self.data_type,
            T::DATA_TYPE
        );
        Err(Error::new(ErrorKind::TensorMismatch, detail))
    }
}
