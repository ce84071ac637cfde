//! What `to_json` gave in the first release. Users store it, so these files never change.

use ascend_typestate::config::*;
use ascend_typestate::{Config, Result};

use crate::support::{read, with_severity};

#[track_caller]
fn assert_golden(built: Result<Config>, stored: &str) {
    let read = read(stored);
    assert_eq!(with_severity(read.warnings(), Severity::Repaired), []);
    assert_eq!(read.to_json(), stored.trim_end());
    assert_eq!(built.unwrap(), read);
}

#[test]
fn sizes_and_modes_read_back_whole() {
    let built = Config::builder()
        .error_scope(ErrorScope::Thread)
        .operator_cache(500)
        .default_device(3)
        .core_stack_size(65_536)
        .simt_stack_size(2048)
        .simt_divergence_stack_size(512)
        .simd_printf_fifo_size(4096)
        .simt_printf_fifo_size(4 << 20)
        .event_mode(EventMode::Hardware);
    assert_golden(built.build(), include_str!("golden/sizes.json"));
}

#[test]
fn a_data_dump_reads_back_whole() {
    use Statistic::*;
    let filtered = Layers::of_model("检测器")
        .range("stem", "head")
        .skip_type("Cast", [])
        .skip_operator("mix", [Operand::Input(0), Operand::Output(2)]);
    let dump = DataDump::new("/data/dumps")
        .operator_level()
        .model(filtered)
        .model(Layers::of_all_models().only(["say \"hi\"\\", "[[[[[[[[[[{"]))
        .single_operators()
        .mode(DumpMode::Input)
        .statistics()
        .compute([
            Max,
            Min,
            Mean,
            NanCount,
            NegativeInfinityCount,
            PositiveInfinityCount,
            L2Norm,
        ])
        .kernel_data([KernelData::Tensor, KernelData::Timestamp])
        .steps(2..=4)
        .step(9);
    assert_golden(
        Config::builder().dump(dump).build(),
        include_str!("golden/data_dump.json"),
    );
}

#[test]
fn a_profiler_reads_back_whole() {
    let profiler = Profiler::new()
        .output("/data/profiles")
        .storage_limit(512)
        .record(Trace::Communication)
        .omit(Trace::RuntimeApi)
        .task_time(TaskTime::Level1)
        .graph_engine_api(GraphEngineApi::Level0)
        .custom_metrics([0x49, 8])
        .instructions(400)
        .sample(Sampler::Interconnect, 25)
        .cache_access(CacheAccess::Write)
        .host_resources([HostResource::Cpu, HostResource::SystemCalls])
        .host_usage([HostUsage::Memory])
        .memory_service_flows("flow")
        .operator_types(["MatMul", "Add"]);
    let faults = ExceptionDump::new(ExceptionDetail::Normal).directory("faults");
    let built = Config::builder().profiler(profiler).dump(faults).build();
    assert_golden(built, include_str!("golden/profiler.json"));
}

#[test]
fn unknown_keys_read_back_whole() {
    let text =
        r#"{"zone": [true, null, 1.50, 123456789012345678901234567890], "Owner": {"é": []}}"#;
    assert_golden(text.parse(), include_str!("golden/unknown_keys.json"));
}
