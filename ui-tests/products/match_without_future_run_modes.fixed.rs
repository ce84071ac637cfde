use ascend_typestate::product::RunMode;

fn has_one_memory_pool(mode: RunMode) -> bool {
    match mode {
        RunMode::Device => true,
        _ => false,
    }
}

fn main() {}
