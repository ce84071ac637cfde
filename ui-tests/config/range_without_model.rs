//! In C `aclInit` fails with 100009 and leaves its earlier steps applied.

use ascend_typestate::Config;
use ascend_typestate::config::{DataDump, Layers};

fn main() {
    let layers = Layers::of_all_models().range("conv1", "pool5");
    let _ = Config::builder().dump(DataDump::new("output").operator_level().model(layers));
}
