//! In C, a `switch` with no `default` silently does nothing for a value that a later release adds.
use ascend_typestate::product::RunMode;

fn has_one_memory_pool(mode: RunMode) -> bool {
    match mode {
        RunMode::Device => true,
        RunMode::Host => false,
    }
}

fn main() {}
