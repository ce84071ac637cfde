//! Writes the stream limits as trait impls and, for feature `verify-abi`, translates the headers.

#[cfg(feature = "verify-abi")]
#[path = "build/headers.rs"]
mod headers;

use std::error::Error;
use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// Where each tier ends: one product's `MAX_STREAMS - STREAMS_PER_CONTEXT`.
const TIER_ENDS: [usize; 5] = [510, 511, 1022, 1983, 2047];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    // For the tests that run cargo or a C compiler themselves.
    println!("cargo::rustc-env=BUILD_TARGET={}", env::var("TARGET")?);
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo did not set OUT_DIR")?);
    #[cfg(feature = "verify-abi")]
    if let Err(error) = headers::translate(&out) {
        for line in error.to_string().lines() {
            println!("cargo::error={line}");
        }
    }
    write_stream_limits(&out)
}

/// One impl for each count, with the count as a literal: computed constants compile far slower.
fn write_stream_limits(out: &Path) -> Result<(), Box<dyn Error>> {
    let mut impls = String::new();
    let mut first = 0;
    for (tier, last) in TIER_ENDS.into_iter().enumerate() {
        for count in first..=last {
            writeln!(
                impls,
                "#[doc(hidden)] #[diagnostic::do_not_recommend] \
                 impl<P: Holds<{tier}>> FitsIn<P> for Streams<{count}> {{}}"
            )?;
        }
        first = last + 1;
    }
    Ok(fs::write(out.join("fits.rs"), impls)?)
}
