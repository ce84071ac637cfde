//! What the types let through, `build` refuses.

use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;

use ascend_typestate::Config;
use ascend_typestate::config::*;

use crate::support::{assert_fit_for_the_runtime, assert_only, errors, value};

const NO_NAMES: [&str; 0] = [];

#[track_caller]
fn assert_dump_refused(dump: impl Dump, key: &str, words: &[&str]) {
    assert_only(&errors(Config::builder().dump(dump).build()), key, words);
}

fn operators() -> DataDump {
    DataDump::new("out").single_operators()
}

#[test]
fn a_path_that_the_runtime_cannot_take_is_refused() {
    let not_utf8 = OsStr::from_bytes(b"out\xff");
    assert_dump_refused(
        OverflowDump::new(not_utf8),
        "dump.dump_path",
        &["UTF-8", r"\xFF"],
    );
    assert_dump_refused(OverflowDump::new("a\0b"), "dump.dump_path", &["NUL"]);
    assert_dump_refused(OverflowDump::new(""), "dump.dump_path", &["1 to 512"]);
    let faults = ExceptionDump::new(ExceptionDetail::Brief).directory(not_utf8);
    assert_dump_refused(faults, "dump.dump_path", &["UTF-8"]);
    let built = Config::builder()
        .profiler(Profiler::new().output(not_utf8))
        .build();
    assert_only(&errors(built), "profiler.output", &["UTF-8"]);
}

#[test]
fn an_empty_list_is_refused() {
    let no_layers = DataDump::new("out").model(Layers::of_all_models().only(NO_NAMES));
    assert_dump_refused(no_layers, "dump.dump_list[0].layer", &["[]"]);
    assert_dump_refused(
        operators().statistics().compute([]),
        "dump.dump_stats",
        &["at least one"],
    );
    assert_dump_refused(
        KernelDump::new("out", []),
        "dump.dump_kernel_data",
        &["one or more"],
    );
    let unwatched =
        WatcherDump::new("out", Watch::outputs_of(["a"])).and(Watch::outputs_of(NO_NAMES));
    assert_dump_refused(unwatched, "dump.dump_list[1].watcher_nodes", &["[]"]);
}

#[test]
fn steps_run_upwards_and_number_at_most_a_hundred() {
    assert_dump_refused(
        operators().steps(RangeInclusive::new(5, 3)),
        "dump.dump_step",
        &["5-3"],
    );
    let hundred = (0..100).fold(operators(), DataDump::step);
    Config::builder().dump(hundred.clone()).build().unwrap();
    assert_dump_refused(hundred.step(100), "dump.dump_step", &["at most 100"]);
}

#[test]
fn every_number_out_of_range_is_reported_without_a_line() {
    let profiler = Profiler::new()
        .storage_limit(199)
        .sample(Sampler::Io, 101)
        .instructions(299);
    let builder = Config::builder()
        .operator_cache(0)
        .default_device(u32::MAX)
        .simt_printf_fifo_size(1);
    let errors = errors(builder.profiler(profiler).build());
    let mut keys: Vec<_> = errors.iter().filter_map(Problem::key).collect();
    keys.sort_unstable();
    let expected = [
        "defaultDevice.default_device",
        "max_opqueue_num",
        "profiler.instr_profiling_freq",
        "profiler.storage_limit",
        "profiler.sys_io_sampling_freq",
        "simt_printf_fifo_size",
    ];
    assert_eq!(keys, expected);
    assert!(errors.iter().all(|error| error.line().is_none()));
}

#[test]
fn a_name_that_looks_like_json_stays_a_name() {
    for name in [
        "\"}],\"dump_debug\":\"on",
        &"[{".repeat(40),
        "\\[[[[[[[[[[[",
        "a\0\n",
    ] {
        let dump = DataDump::new("out")
            .model(Layers::of_model(name))
            .kernel_level();
        let config = Config::builder().dump(dump).build().unwrap();
        assert_fit_for_the_runtime(&config);
        assert_eq!(value(&config)["dump"]["dump_list"][0]["model_name"], name);
    }
}

#[test]
fn output_over_the_size_limit_is_refused() {
    let huge = operators().model(Layers::of_model("x".repeat(10 << 20)));
    assert_dump_refused(huge, "", &["10 MiB"]);
}

#[test]
fn the_order_of_calls_does_not_show() {
    let one = Config::builder()
        .simt_stack_size(128)
        .default_device(7)
        .core_stack_size(65_536);
    let other = Config::builder()
        .default_device(0)
        .core_stack_size(65_536)
        .simt_stack_size(128);
    assert_eq!(
        one.build().unwrap().to_json(),
        other.default_device(7).build().unwrap().to_json()
    );
}
