//! A watcher has no mode to choose.

use ascend_typestate::Config;
use ascend_typestate::config::{Watch, WatcherDump};

fn main() {
    let dump = WatcherDump::new("output", Watch::outputs_of(["pool1"]));
    let _ = Config::builder().dump(dump);
}
