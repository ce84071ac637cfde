//! Where CANN is installed. The build script looks for headers in the same places.

use std::env;
use std::path::PathBuf;

/// The vendor's `set_env.sh` sets this to the root of its installation.
pub const HOME_VARIABLE: &str = "ASCEND_HOME_PATH";

/// Where the vendor's installers put a release, newest layout first.
const ROOTS: [&str; 3] = [
    "Ascend/cann",
    "Ascend/ascend-toolkit/latest",
    "Ascend/nnrt/latest",
];

/// The roots of a system-wide installation, then those of the user's own.
pub fn standard() -> Vec<PathBuf> {
    let prefixes = [Some(PathBuf::from("/usr/local")), path_variable("HOME")];
    let roots = |prefix: PathBuf| ROOTS.map(|root| prefix.join(root));
    prefixes.into_iter().flatten().flat_map(roots).collect()
}

/// An empty variable counts as unset.
pub fn path_variable(name: &str) -> Option<PathBuf> {
    let value = env::var_os(name).filter(|value| !value.is_empty());
    value.map(PathBuf::from)
}
