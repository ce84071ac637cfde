//! What a model says about one input or output, and checking a buffer against it.

use std::fmt;

use crate::{DataType, Error, ErrorKind, Result};

/// One input or output of a model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorInfo {
    /// Such as "input 0".
    pub(super) place: String,
    pub(super) name: String,
    pub(super) data_type: DataType,
    pub(super) shape: Vec<usize>,
    /// The dimensions that follow the batch size.
    pub(super) batch_axes: Vec<usize>,
    pub(super) buffer_bytes: usize,
}

impl TensorInfo {
    /// The name that the model gives it.
    #[doc(
        alias = "aclmdlGetInputNameByIndex",
        alias = "aclmdlGetOutputNameByIndex"
    )]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type of its elements.
    #[doc(alias = "aclmdlGetInputDataType", alias = "aclmdlGetOutputDataType")]
    pub fn data_type(&self) -> DataType {
        self.data_type
    }

    /// Its dimensions at the current batch size.
    #[doc(
        alias = "aclmdlGetInputDims",
        alias = "aclmdlGetOutputDims",
        alias = "aclmdlGetCurOutputDims"
    )]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The bytes in a device buffer for it. That is enough for the largest batch size.
    #[doc(
        alias = "aclmdlGetInputSizeByIndex",
        alias = "aclmdlGetOutputSizeByIndex"
    )]
    pub fn buffer_bytes(&self) -> usize {
        self.buffer_bytes
    }

    /// The elements in a device buffer for it. For [`DataType::Other`] they are bytes.
    pub fn buffer_len(&self) -> usize {
        self.buffer_bytes.div_ceil(self.element_size())
    }

    /// The elements that count at the current batch size. They are at the front of the buffer.
    pub fn data_len(&self) -> usize {
        let by_shape = self
            .shape
            .iter()
            .try_fold(1usize, |count, &dim| count.checked_mul(dim));
        // Image preprocessing inside a model gives an input a size that its shape does not explain.
        let fits = |&count: &usize| self.data_type.size().is_some() && count <= self.buffer_len();
        by_shape.filter(fits).unwrap_or(self.buffer_len())
    }

    pub(super) fn element_size(&self) -> usize {
        self.data_type.size().unwrap_or(1)
    }

    pub(super) fn check_type(&self, given: DataType) -> Result<()> {
        if self.data_type.is_held_by(given) {
            return Ok(());
        }
        Err(self.mismatch(format_args!("holds {}, not {given}", self.data_type)))
    }

    pub(super) fn check_len(&self, expected: usize, given: usize) -> Result<()> {
        if given == expected {
            return Ok(());
        }
        Err(self.mismatch(format_args!("takes {expected} elements, not {given}")))
    }

    #[cold]
    pub(super) fn mismatch(&self, problem: impl fmt::Display) -> Error {
        Error::new(
            ErrorKind::TensorMismatch,
            format!("{} {:?} {problem}", self.place, self.name),
        )
    }
}

/// Like `"images": f32[4, 3, 224, 224]`.
impl fmt::Display for TensorInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}{:?}", self.name, self.data_type, self.shape)
    }
}

/// Fails unless there is one buffer for each of `tensors`, which are the model's `side`.
pub(super) fn check_count(side: &str, tensors: &[TensorInfo], given: usize) -> Result<()> {
    if given == tensors.len() {
        return Ok(());
    }
    let names: Vec<&str> = tensors.iter().map(TensorInfo::name).collect();
    let detail = format!(
        "the model's {side} are {names:?}, so it takes {}, not {given}",
        names.len()
    );
    Err(Error::new(ErrorKind::TensorMismatch, detail))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn data_len(data_type: DataType, shape: &[usize], buffer_bytes: usize) -> usize {
        let (place, name, shape) = (String::new(), String::new(), shape.to_vec());
        TensorInfo {
            place,
            name,
            data_type,
            shape,
            batch_axes: Vec::new(),
            buffer_bytes,
        }
        .data_len()
    }

    #[test]
    fn the_shape_gives_the_length_only_where_it_fits_the_buffer() {
        assert_eq!(data_len(DataType::F32, &[2, 3], 64), 6);
        // An RGB shape over a YUV 4:2:0 image.
        assert_eq!(data_len(DataType::U8, &[4, 4, 3], 24), 24);
        // Two complex numbers of 8 bytes.
        assert_eq!(data_len(DataType::from_raw(16), &[2], 16), 16);
        assert_eq!(data_len(DataType::U8, &[usize::MAX, 2], 8), 8);
    }
}
