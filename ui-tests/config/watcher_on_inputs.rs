//! In C `aclInit` fails with 100009, because a watcher dumps only outputs.

use ascend_typestate::Config;
use ascend_typestate::config::{DumpMode, Watch, WatcherDump};

fn main() {
    let dump = WatcherDump::new("output", Watch::outputs_of(["pool1"]));
    let _ = Config::builder().dump(dump.mode(DumpMode::Input));
}
