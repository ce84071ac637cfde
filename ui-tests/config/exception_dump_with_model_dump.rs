//! In C the model dump silently does not take effect.

use ascend_typestate::Config;
use ascend_typestate::config::{DataDump, ExceptionDetail, ExceptionDump, Layers};

fn main() {
    let faults = ExceptionDump::new(ExceptionDetail::Brief);
    let model = DataDump::new("output").model(Layers::of_model("ResNet-50"));
    let _ = Config::builder().dump(faults).dump(model);
}
