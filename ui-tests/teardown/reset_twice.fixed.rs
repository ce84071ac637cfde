use ascend_typestate::{Device, Result};

fn shut_down(device: Device<'_>) -> Result<()> {
    device.reset()
}

fn main() {}
