//! The dump is set to the operator level first.

use ascend_typestate::Config;
use ascend_typestate::config::{DataDump, Layers};

fn main() {
    let layers = Layers::of_all_models().skip_type("Cast", []);
    let _ = Config::builder().dump(DataDump::new("output").operator_level().model(layers));
}
