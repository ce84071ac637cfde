//! Each kind of dump gets a run of its own.

use ascend_typestate::Config;
use ascend_typestate::config::{DataDump, OverflowDump};

fn main() {
    let operators = DataDump::new("output").single_operators();
    let overflows = OverflowDump::new("output");
    let _first_run = Config::builder().dump(operators);
    let _second_run = Config::builder().dump(overflows);
}
