//! In C `aclInit` fails with 100009 and leaves its earlier steps applied.

use ascend_typestate::Config;
use ascend_typestate::config::{DataDump, OverflowDump};

fn main() {
    let operators = DataDump::new("output").single_operators();
    let overflows = OverflowDump::new("output");
    let _ = Config::builder().dump(operators).dump(overflows);
}
