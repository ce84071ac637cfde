//! Each kind of dump gets a run of its own.

use ascend_typestate::Config;
use ascend_typestate::config::{DataDump, ExceptionDetail, ExceptionDump, Layers};

fn main() {
    let faults = ExceptionDump::new(ExceptionDetail::Brief);
    let model = DataDump::new("output").model(Layers::of_model("ResNet-50"));
    let _first_run = Config::builder().dump(faults);
    let _second_run = Config::builder().dump(model);
}
