//! In C `aclInit` fails with 100009 and leaves its earlier steps applied.

use ascend_typestate::Config;
use ascend_typestate::config::{DataDump, Statistic};

fn main() {
    let dump = DataDump::new("output").single_operators();
    let _ = Config::builder().dump(dump.compute([Statistic::Max]));
}
