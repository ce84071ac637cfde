//! In C, copying from freed device memory returns whatever has been put there since.
use ascend_typestate::{DeviceBuffer, Result};

fn finish(x: DeviceBuffer<'_, f32>) -> Result<Vec<f32>> {
    drop(x);
    x.to_vec()
}

fn main() {}
