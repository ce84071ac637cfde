use ascend_typestate::{DeviceBuffer, Result};

fn finish(x: DeviceBuffer<'_, f32>) -> Result<Vec<f32>> {
    x.to_vec()
}

fn main() {}
