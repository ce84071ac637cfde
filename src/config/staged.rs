//! The file that `aclInit` reads.

use std::ffi::{CStr, CString};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;

use tempfile::TempPath;

use super::settings::Config;
use crate::error::{Error, Result};

/// A configuration in a temporary file that only this user can read, removed on drop.
///
/// The runtime opens its file several times, so it gets a copy that nobody edits meanwhile.
pub(crate) struct Staged(Option<(CString, TempPath)>);

impl Staged {
    /// The argument for `aclInit`. The defaults need none, and any file starts the dump server.
    pub(crate) fn path(&self) -> Option<&CStr> {
        self.0.as_ref().map(|(path, _)| path.as_c_str())
    }
}

impl Config {
    pub(crate) fn stage(&self) -> Result<Staged> {
        if *self == Self::default() {
            return Ok(Staged(None));
        }
        let file = write_temporary(&self.to_json()).map_err(|cause| {
            Error::io("cannot write the configuration to a temporary file", cause)
                .with_advice("set TMPDIR to a writable directory")
        })?;
        Ok(Staged(Some(file)))
    }
}

fn write_temporary(json: &str) -> io::Result<(CString, TempPath)> {
    let mut file = tempfile::Builder::new()
        .prefix("acl-")
        .suffix(".json")
        .tempfile()?;
    file.write_all(json.as_bytes())?;
    let path = CString::new(file.path().as_os_str().as_bytes())?;
    Ok((path, file.into_temp_path()))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn the_file_holds_the_json_and_only_its_owner_can_read_it() {
        let config = Config::builder().operator_cache(7).build().unwrap();
        let staged = config.stage().unwrap();
        let path = staged.path().unwrap().to_str().unwrap();
        assert_eq!(fs::read_to_string(path).unwrap(), config.to_json());
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0);
    }
}
