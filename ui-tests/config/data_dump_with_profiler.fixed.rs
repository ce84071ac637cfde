//! Dump in one run and profile in another.

use ascend_typestate::Config;
use ascend_typestate::config::{DataDump, Profiler};

fn main() {
    let dump = DataDump::new("output").single_operators();
    let _first_run = Config::builder().dump(dump);
    let _second_run = Config::builder().profiler(Profiler::new());
}
