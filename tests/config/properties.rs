//! Seeded properties of reading and writing.

use ascend_typestate::Config;
use ascend_typestate::config::*;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::{assert_fit_for_the_runtime, dump, errors, read, value};

const SAMPLES: &[&str] = &[
    include_str!("golden/data_dump.json"),
    include_str!("golden/profiler.json"),
    include_str!("golden/sizes.json"),
];

fn awkward_text() -> impl Strategy<Value = String> {
    vec(
        prop_oneof![
            select(&['[', ']', '{', '}', '"', '\\', '\0', '/'][..]),
            any::<char>()
        ],
        1..30,
    )
    .prop_map(String::from_iter)
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        "[^\\[{]{0,8}".prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            btree_map("[a-z\"\\\\]{0,3}", inner, 0..4).prop_map(Value::from_iter),
        ]
    })
}

/// The runtime's grammar for `dump_step`, which has no spaces.
fn runtime_takes_steps(list: &str) -> bool {
    let takes = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        matches!((first.parse::<u64>(), last.parse::<u64>()), (Ok(a), Ok(b)) if a <= b)
    };
    list.is_empty() || list.split('|').all(takes)
}

fn assert_read_or_refused(bytes: &[u8]) {
    match Config::from_bytes(bytes) {
        Ok(config) => assert_fit_for_the_runtime(&config),
        refused => assert!(errors(refused).iter().all(|error| error.line().is_some())),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(910),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn what_is_built_reads_back_equal(
        model in awkward_text(),
        layers in vec(awkward_text(), 1..4),
        steps in vec(any::<(u32, u32)>(), 0..5),
        stack in any::<u32>(),
    ) {
        let dump = DataDump::new("out").model(Layers::of_model(&model).only(&layers));
        let dump = steps.iter().fold(dump, |dump, &(a, b)| dump.steps(a.min(b)..=a.max(b)));
        let config = Config::builder().dump(dump).core_stack_size(stack).build().unwrap();
        assert_fit_for_the_runtime(&config);
        let entries = json!([{"model_name": model, "layer": layers}]);
        prop_assert_eq!(&value(&config)["dump"]["dump_list"], &entries);
    }

    #[test]
    fn unknown_keys_keep_their_values_in_any_layout(mine in any_json()) {
        let file = json!({ "mine": mine });
        let config = read(&file);
        prop_assert_eq!(&config, &read(format!("{file:#}")));
        prop_assert_eq!(value(&config), file);
    }

    #[test]
    fn steps_are_accepted_exactly_when_the_runtime_takes_them(list in "[0-9|-]{0,9}") {
        let file = dump(json!({ "dump_step": list }));
        let outcome = file.to_string().parse::<Config>().ok();
        prop_assert_eq!(outcome.as_ref().map(value), runtime_takes_steps(&list).then_some(file));
    }

    #[test]
    fn spaces_around_steps_change_nothing(
        list in " ?[0-9]{1,2} ?(- ?[1-9][0-9]{2} ?)?(\\| ?[0-9]{1,3} ?){0,5}",
    ) {
        let config = read(dump(json!({ "dump_step": list })));
        prop_assert_eq!(&value(&config)["dump"]["dump_step"], &list.replace(' ', ""));
    }

    #[test]
    fn arbitrary_bytes_are_read_or_refused(bytes in vec(any::<u8>(), 0..64)) {
        assert_read_or_refused(&bytes);
    }

    #[test]
    fn a_damaged_file_is_read_or_refused(
        sample in select(SAMPLES),
        edits in vec((any::<Index>(), 0..3_usize, select(&b"{}[]\",:/*\\ \n\x00\xff09eE-.a"[..])), 1..4),
    ) {
        let mut bytes = sample.as_bytes().to_vec();
        for (at, removed, byte) in edits {
            let at = at.index(bytes.len() - removed);
            bytes.splice(at..at + removed, [byte]);
        }
        assert_read_or_refused(&bytes);
    }
}
