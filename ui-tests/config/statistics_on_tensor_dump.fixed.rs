//! The dump is switched to statistics first.

use ascend_typestate::Config;
use ascend_typestate::config::{DataDump, Statistic};

fn main() {
    let dump = DataDump::new("output").single_operators().statistics();
    let _ = Config::builder().dump(dump.compute([Statistic::Max]));
}
