//! Prints what a runtime says about its machine.

use ascend_typestate::{Result, Runtime};

/// Goes on past a device that cannot be opened, and returns the last such error.
pub fn describe(acl: &Runtime) -> Result<()> {
    println!("version:  AscendCL {}", acl.version()?);
    println!("chip:     {}", acl.chip_name());
    match acl.family() {
        Some(family) => println!(
            "product:  {family}, at most {} streams",
            family.max_streams()
        ),
        None => println!("product:  unknown to this release; use AnyProduct"),
    }
    println!("run mode: {:?}", acl.run_mode());
    println!("devices:  {}", acl.device_count());
    let mut outcome = Ok(());
    for id in 0..acl.device_count() {
        match acl.set_device(id).and_then(|device| device.memory_info()) {
            Ok(memory) => println!(
                "device {id}: {} of {} MiB free",
                memory.free >> 20,
                memory.total >> 20
            ),
            Err(error) => {
                println!("device {id}: {error}");
                outcome = Err(error);
            }
        }
    }
    outcome
}
