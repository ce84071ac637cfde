//! Each configuration that the vendor's manual for `aclInit` shows is the same built and read.

use ascend_typestate::config::*;
use ascend_typestate::{Config, Result};
use serde_json::{Value, json};

use crate::support::{dump, read};

#[track_caller]
fn assert_same(built: Result<Config>, text: Value) {
    assert_eq!(built.unwrap(), read(text));
}

#[test]
fn the_defaults() {
    assert_same(Config::builder().build(), json!({}));
    assert_eq!(read("{}"), Config::default());
    assert_eq!(Config::default().to_json(), "{}");
}

#[test]
fn a_model_dump_with_and_without_steps() {
    let layers = [
        "conv1conv1_relu",
        "res2a_branch2ares2a_branch2a_relu",
        "res2a_branch1",
        "pool1",
    ];
    let built = DataDump::new("$HOME/output")
        .model(Layers::of_model("ResNet-101"))
        .model(Layers::of_model("ResNet-50").only(layers))
        .mode(DumpMode::Output);
    let mut text = dump(json!({
        "dump_list": [{"model_name": "ResNet-101"}, {"model_name": "ResNet-50", "layer": layers}],
        "dump_path": "$HOME/output",
        "dump_mode": "output",
        "dump_op_switch": "off",
        "dump_data": "tensor",
    }));
    assert_same(Config::builder().dump(built.clone()).build(), text.clone());

    text["dump"]["dump_step"] = json!("0|3-5|10");
    assert_same(
        Config::builder()
            .dump(built.step(0).steps(3..=5).step(10))
            .build(),
        text,
    );
}

#[test]
fn a_single_operator_dump() {
    let text = dump(json!({"dump_list": [], "dump_op_switch": "on", "dump_data": "tensor"}));
    assert_same(
        Config::builder()
            .dump(DataDump::new("out").single_operators())
            .build(),
        text,
    );
}

#[test]
fn an_exception_dump() {
    let built = Config::builder()
        .dump(ExceptionDump::new(ExceptionDetail::Lite))
        .build();
    assert_same(built, json!({"dump": {"dump_scene": "lite_exception"}}));
}

#[test]
fn an_overflow_dump() {
    let built = Config::builder().dump(OverflowDump::new("out")).build();
    assert_same(built, dump(json!({"dump_debug": "on"})));
}

#[test]
fn a_watcher_dump() {
    let watcher = WatcherDump::new("out", Watch::outputs_of(["C", "D"]).after(["A", "B"]));
    let text = dump(json!({
        "dump_list": [{"layer": ["A", "B"], "watcher_nodes": ["C", "D"]}],
        "dump_mode": "output",
        "dump_level": "op",
        "dump_scene": "watcher",
    }));
    assert_same(
        Config::builder().dump(watcher.operator_level()).build(),
        text,
    );
}

#[test]
fn a_kernel_dump() {
    let kernels = KernelDump::new("out", [KernelData::Printf, KernelData::Assert]);
    let text = dump(json!({"dump_kernel_data": "printf,assert"}));
    assert_same(Config::builder().dump(kernels).build(), text);
}

#[test]
fn the_operator_cache() {
    assert_same(
        Config::builder().operator_cache(10_000).build(),
        json!({"max_opqueue_num": "10000"}),
    );
}

#[test]
fn the_error_message_mode() {
    let built = Config::builder().error_scope(ErrorScope::Process).build();
    assert_same(built, json!({"err_msg_mode": "1"}));
}
