//! In C, an extra `aclrtResetDevice` fails with 507007, or closes the device under another user.
use ascend_typestate::{Device, Result};

fn shut_down(device: Device<'_>) -> Result<()> {
    device.reset()?;
    device.reset()
}

fn main() {}
