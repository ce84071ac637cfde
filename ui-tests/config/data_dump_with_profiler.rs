//! In C both run, and the time that the dump takes silently distorts the profile.

use ascend_typestate::Config;
use ascend_typestate::config::{DataDump, Profiler};

fn main() {
    let dump = DataDump::new("output").single_operators();
    let _ = Config::builder().dump(dump).profiler(Profiler::new());
}
