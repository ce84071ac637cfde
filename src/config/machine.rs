//! The checks that depend on the machine and the product.

use super::settings::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::product::Family;

impl Config {
    /// Refuses what `aclInit` would refuse on this machine. `family` is `None` for an unknown chip.
    pub(crate) fn check_machine(&self, _family: Option<Family>, device_count: u32) -> Result<()> {
        let id = self
            .root
            .get("defaultDevice")
            .and_then(|section| section["default_device"].as_str());
        match id.and_then(|id| id.parse::<u32>().ok()) {
            Some(id) if id >= device_count => Err(Error::new(
                ErrorKind::InvalidConfig,
                format!("defaultDevice.default_device: there is no device {id}"),
            )),
            _ => Ok(()),
        }
    }
}
