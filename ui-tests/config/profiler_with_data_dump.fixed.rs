//! An exception dump costs nothing until an operator fails, so it goes with profiling.

use ascend_typestate::Config;
use ascend_typestate::config::{ExceptionDetail, ExceptionDump, Profiler};

fn main() {
    let dump = ExceptionDump::new(ExceptionDetail::Brief);
    let _ = Config::builder().profiler(Profiler::new()).dump(dump);
}
