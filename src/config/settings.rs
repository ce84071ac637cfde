//! The configuration as a whole.

use std::path::Path;

use serde_json::{Map, Value};

use crate::error::{Error, ErrorKind, Result};

/// What `init` tells the runtime.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    pub(super) root: Map<String, Value>,
}

impl Config {
    /// Reads an `acl.json` file.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = std::fs::read(path)
            .map_err(|cause| Error::io(format_args!("cannot read {}", path.display()), cause))?;
        let root = serde_json::from_slice(&bytes).map_err(|cause| {
            Error::new(
                ErrorKind::InvalidConfig,
                format!("{}: {cause}", path.display()),
            )
        })?;
        Ok(Self { root })
    }

    /// The JSON that `init` hands to the runtime.
    pub fn to_json(&self) -> String {
        Value::Object(self.root.clone()).to_string()
    }

    pub(crate) fn enables_profiler(&self) -> bool {
        self.root
            .get("profiler")
            .is_some_and(|profiler| profiler["switch"] == "on")
    }
}
