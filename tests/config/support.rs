//! Shorthands for the other modules.

use ascend_typestate::config::{Problem, Severity};
use ascend_typestate::{Config, ErrorKind, Result};
use serde_json::{Value, json};

#[track_caller]
pub fn read(text: impl ToString) -> Config {
    text.to_string().parse().unwrap()
}

/// A `dump` section with a path and these members.
pub fn dump(mut members: Value) -> Value {
    members
        .as_object_mut()
        .unwrap()
        .entry("dump_path")
        .or_insert(json!("out"));
    json!({ "dump": members })
}

/// What the runtime would see, by a parser that is not the crate's own.
#[track_caller]
pub fn value(config: &Config) -> Value {
    serde_json::from_str(&config.to_json()).unwrap()
}

pub fn with_severity(problems: &[Problem], severity: Severity) -> Vec<Problem> {
    problems
        .iter()
        .filter(|problem| problem.severity() == severity)
        .cloned()
        .collect()
}

#[track_caller]
pub fn errors<T>(outcome: Result<T>) -> Vec<Problem> {
    let error = outcome.err().expect("it was accepted");
    assert_eq!(error.kind(), ErrorKind::InvalidConfig, "{error}");
    let errors = with_severity(Problem::all_in(&error), Severity::Error);
    assert!(!errors.is_empty(), "{error}");
    for problem in &errors {
        assert!(error.to_string().contains(&problem.to_string()), "{error}");
    }
    errors
}

/// There is just one problem, it is at `key` (`""` for none), and it mentions each of `words`.
#[track_caller]
pub fn assert_only(problems: &[Problem], key: &str, words: &[&str]) {
    let [problem] = problems else {
        panic!("expected one problem at {key:?}, got {problems:#?}");
    };
    assert_eq!(problem.key().unwrap_or_default(), key, "{problem}");
    for word in words {
        assert!(
            problem.message().contains(word),
            "no {word:?} in: {problem}"
        );
    }
}

#[track_caller]
pub fn assert_refused(text: impl ToString, key: &str, words: &[&str]) {
    assert_only(&errors(text.to_string().parse::<Config>()), key, words);
}

/// The output is within the limits of the runtime's reader, and reads back with nothing to repair.
#[track_caller]
pub fn assert_fit_for_the_runtime(config: &Config) {
    let json = config.to_json();
    assert!(json.len() <= 10 << 20 && !json.contains('\0'));
    for (open, close) in [(b'{', b'}'), (b'[', b']')] {
        let mut depth = 0_u32;
        for byte in json.bytes() {
            depth = (depth + u32::from(byte == open)).saturating_sub(u32::from(byte == close));
            assert!(depth <= 10, "{json}");
        }
    }
    assert!(value(config).is_object());
    let again = read(&json);
    assert_eq!(again.to_json(), json);
    assert_eq!(with_severity(again.warnings(), Severity::Repaired), []);
}
