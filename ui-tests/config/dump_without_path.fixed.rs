//! The dump starts from its directory.

use ascend_typestate::Config;
use ascend_typestate::config::DataDump;

fn main() {
    let _ = Config::builder().dump(DataDump::new("output").single_operators());
}
