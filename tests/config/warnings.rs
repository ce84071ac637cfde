//! What the runtime accepts is passed on unchanged, with a warning if it is probably not meant.

use ascend_typestate::Config;
use ascend_typestate::config::Severity;
use serde_json::{Value, json};

use crate::support::{assert_only, dump, read, value};

#[track_caller]
fn assert_doubted(file: Value, key: &str, words: &[&str]) {
    let config = read(&file);
    assert_eq!(value(&config), file);
    assert_only(config.warnings(), key, words);
    assert_eq!(config.warnings()[0].severity(), Severity::Suspicious);
}

#[test]
fn ordinary_files_pass_unchanged_and_in_silence() {
    let profiler = json!({"switch": "on"});
    for file in [
        json!({"dump": {}, "defaultDevice": {}, "profiler": {}}),
        json!({"profiler": {"switch": "off", "instr_profiling_freq": 1}}),
        json!({"profiler": profiler, "dump": {"dump_scene": "lite_exception", "dump_path": ""}}),
        dump(json!({"dump_list": [{}], "dump_step": ""})),
        dump(json!({"dump_list": [{"watcher_nodes": [], "opname_range": []}]})),
        dump(json!({"dump_op_switch": "on", "dump_path": "192.0.2.1:/data/[a]"})),
        dump(json!({"dump_op_switch": "on", "dump_path": "192.0.2.256:本地"})),
    ] {
        let config = read(&file);
        assert_eq!(config.warnings(), [], "{file}");
        assert_eq!(value(&config), file);
    }
}

#[test]
fn a_key_one_typo_from_a_known_one_is_kept_and_named() {
    for typo in [
        "err_msg_mod",
        "err_msg_modes",
        "err_msg_node",
        "err_mgs_mode",
        "errMsgMode",
    ] {
        assert_doubted(json!({ typo: "1" }), typo, &["`err_msg_mode`"]);
    }
    assert_doubted(json!({"Dump": {}}), "Dump", &["`dump`"]);
    let file = dump(json!({"dump_list": [{"layers": ["a"]}]}));
    assert_doubted(file, "dump.dump_list[0].layers", &["`layer`"]);
}

#[test]
fn any_other_unknown_key_is_kept_unchecked_and_without_a_guess() {
    for key in ["err_mgs_node", "name", "remarks"] {
        assert_doubted(
            json!({ key: {"dump_mode": 7} }),
            key,
            &["ignores; it is kept"],
        );
    }
}

#[test]
fn a_key_in_the_wrong_section_is_pointed_to_its_own() {
    assert_doubted(
        json!({"default_device": "1"}),
        "default_device",
        &["`defaultDevice.default_device`"],
    );
    let file = dump(json!({"dump_op_switch": "on", "model_name": "m"}));
    assert_doubted(file, "dump.model_name", &["`dump.dump_list[].model_name`"]);
}

#[test]
fn of_duplicate_keys_the_last_wins_and_only_it_is_checked() {
    let config = read("{\"err_msg_mode\": \"7\",\n\"err_msg_mode\": \"1\"}");
    assert_eq!(value(&config), json!({"err_msg_mode": "1"}));
    assert_only(config.warnings(), "err_msg_mode", &["duplicate", "\"7\""]);
    assert_eq!(config.warnings()[0].line(), Some(2));
}

#[test]
fn a_section_that_does_nothing_is_doubted() {
    assert_doubted(dump(json!({})), "dump", &["dumps nothing"]);
    assert_doubted(dump(json!({"dump_list": []})), "dump", &["dumps nothing"]);
    assert_doubted(
        dump(json!({"dump_scene": "watcher"})),
        "dump",
        &["watcher_nodes"],
    );
    assert_doubted(json!({"profiler": {"l2": "on"}}), "profiler", &["switch"]);
    assert_doubted(
        json!({"defaultDevice": "0"}),
        "defaultDevice",
        &["ignores \"0\""],
    );
}

#[test]
fn a_file_that_is_not_an_object_means_the_defaults() {
    let config = read(json!([{"err_msg_mode": "1"}]));
    assert_eq!(config, Config::default());
    assert_only(config.warnings(), "", &["ignores an array"]);
}

#[test]
fn a_dump_together_with_profiling_is_doubted() {
    for switch in ["dump_op_switch", "dump_debug"] {
        let mut file = dump(json!({ switch: "on" }));
        file["profiler"] = json!({"switch": "on"});
        assert_doubted(file, "profiler", &["distort"]);
    }
}

#[test]
fn what_a_fault_dump_does_not_check_is_only_doubted() {
    let file = dump(json!({"dump_scene": "lite_exception", "dump_list": [{"layer": []}]}));
    assert_doubted(file, "dump.dump_list", &["exception dump"]);
    let file = dump(json!({"dump_debug": "on", "dump_step": "5-3"}));
    assert_doubted(file, "dump.dump_step", &["overflow dump"]);
}

#[test]
fn an_entry_that_cannot_match_is_doubted() {
    let file = dump(json!({"dump_list": [{"model_name": "m"}, {"model_name": "m"}]}));
    assert_doubted(file, "dump.dump_list[1].model_name", &["twice"]);
    let file = dump(json!({"dump_list": [{"layer": ["pool1 "]}]}));
    assert_doubted(file, "dump.dump_list[0].layer[0]", &["stray space"]);
    let file = dump(json!({"dump_op_switch": "on", "dump_list": [{"model_name": ""}]}));
    assert_doubted(file, "dump.dump_list[0].model_name", &["give a name"]);
    let skipped = json!([{"name": "a", "pos": ["in0"]}]);
    let file = dump(json!({"dump_level": "op", "dump_list": [{"opname_blacklist": skipped}]}));
    assert_doubted(
        file,
        "dump.dump_list[0].opname_blacklist[0].pos[0]",
        &["input0"],
    );
}

#[test]
fn other_variables_in_a_path_stay_as_they_are() {
    for path in ["$HOMEWORK/out", "~other/out", "out/$HOME"] {
        let file = dump(json!({"dump_debug": "on", "dump_path": path}));
        assert_doubted(file, "dump.dump_path", &["literally"]);
    }
}
