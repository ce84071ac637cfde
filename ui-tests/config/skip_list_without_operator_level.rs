//! In C `aclInit` fails with 100009 and leaves its earlier steps applied.

use ascend_typestate::Config;
use ascend_typestate::config::{DataDump, Layers};

fn main() {
    let layers = Layers::of_all_models().skip_type("Cast", []);
    let _ = Config::builder().dump(DataDump::new("output").model(layers));
}
