use ascend_typestate::{DeviceBuffer, Result};

fn first(x: &DeviceBuffer<'_, f32>) -> Result<f32> {
    Ok(x.to_vec()?[0])
}

fn main() {}
