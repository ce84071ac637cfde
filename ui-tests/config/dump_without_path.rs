//! In C `aclInit` fails with 100009 and leaves its earlier steps applied.

use ascend_typestate::Config;
use ascend_typestate::config::DataDump;

fn main() {
    let _ = Config::builder().dump(DataDump::new().single_operators());
}
