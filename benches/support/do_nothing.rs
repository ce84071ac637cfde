//! Builds `do_nothing.c` as a `libascendcl.so`.

use std::path::Path;

use tempfile::TempDir;

use crate::c_library::{compiler, succeed};

/// The directory that holds the library.
pub fn build() -> TempDir {
    let directory = tempfile::tempdir().expect("a temporary directory");
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/support/do_nothing.c");
    let library = directory.path().join("libascendcl.so");
    succeed(
        compiler()
            .args(["-O2", "-shared", "-fPIC", "-o"])
            .args([library, source]),
    );
    directory
}
