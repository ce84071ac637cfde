//! The range names its model.

use ascend_typestate::Config;
use ascend_typestate::config::{DataDump, Layers};

fn main() {
    let layers = Layers::of_model("ResNet-50").range("conv1", "pool5");
    let _ = Config::builder().dump(DataDump::new("output").operator_level().model(layers));
}
