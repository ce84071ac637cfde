//! In C, a device address is an ordinary pointer, and reading through it crashes.
use ascend_typestate::{DeviceBuffer, Result};

fn first(x: &DeviceBuffer<'_, f32>) -> Result<f32> {
    Ok(x[0])
}

fn main() {}
