//! Checks an `acl.json` without a device: `cargo run --example check_config -- [--strict] FILE`.
//!
//! Errors and warnings go to standard error. For a valid file, the JSON that the runtime would get
//! goes to standard output. The exit status is 0 for a valid file, 1 for an invalid one, and 2 if
//! it could not be checked. With `--strict`, a warning gives 1 too.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use ascend_typestate::config::Problem;
use ascend_typestate::{Config, ErrorKind};

const USAGE: &str = "usage: check_config [--strict] FILE";

fn main() -> ExitCode {
    let (flags, files): (Vec<_>, Vec<_>) = std::env::args_os()
        .skip(1)
        .map(PathBuf::from)
        .partition(|argument| argument.as_os_str() == "--strict");
    let outcome = match files.as_slice() {
        [file] if !file.to_string_lossy().starts_with('-') => check(file, !flags.is_empty()),
        _ => Err(USAGE.into()),
    };
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(1),
        Err(error) => {
            eprintln!("{error}");
            ExitCode::from(2)
        }
    }
}

/// Whether the file passes.
fn check(file: &Path, strict: bool) -> Result<bool, Box<dyn std::error::Error>> {
    match Config::from_path(file) {
        Ok(config) => {
            report(file, config.warnings())?;
            writeln!(io::stdout(), "{}", config.to_json())?;
            Ok(!strict || config.warnings().is_empty())
        }
        Err(error) if error.kind() == ErrorKind::InvalidConfig => {
            report(file, Problem::all_in(&error))?;
            Ok(false)
        }
        Err(error) => Err(error.into()),
    }
}

fn report(file: &Path, problems: &[Problem]) -> io::Result<()> {
    problems.iter().try_for_each(|problem| {
        writeln!(
            io::stderr(),
            "{}: {}: {problem}",
            problem.severity(),
            file.display()
        )
    })
}
