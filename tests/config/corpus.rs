//! Other people's files, against what the vendor's runtime returned for each. They are not ours to
//! ship, so `.ci/acl-json` runs this where it finds them.

use std::fs;
use std::path::PathBuf;

use ascend_typestate::config::{Problem, Severity};
use ascend_typestate::{Config, ErrorKind};
use serde_json::Value;

use crate::support::{assert_fit_for_the_runtime, value, with_severity};

/// Whether `aclInit` could have returned `code` for this problem.
fn explains(code: &str, problem: &Problem) -> bool {
    let section = problem.key().and_then(|key| key.split('.').next());
    let expected = match section {
        None => "100006",
        Some("dump") => "100009",
        Some("err_msg_mode" | "max_opqueue_num" | "acl_graph" | "profiler") => "100000",
        Some(_) => "500001",
    };
    problem.line().is_some() && code == expected
}

#[test]
#[ignore = "needs a folder of files and their verdicts.tsv in ACL_JSON_DIR"]
fn every_file_is_judged_as_the_runtime_judged_it() {
    let folder = PathBuf::from(std::env::var_os("ACL_JSON_DIR").expect("ACL_JSON_DIR is not set"));
    let verdicts = fs::read_to_string(folder.join("verdicts.tsv")).unwrap();
    let rows: Vec<Vec<_>> = verdicts
        .lines()
        .skip(1)
        .map(|row| row.split('\t').collect())
        .collect();
    assert!(!rows.is_empty());
    for row in rows {
        let (path, verdict) = (folder.join(row[0]), row[1]);
        print!("{} ({verdict}): ", row[0]);
        let causes = match Config::from_path(&path) {
            Ok(config) => {
                assert_fit_for_the_runtime(&config);
                if verdict == "0" {
                    let original: Value =
                        serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
                    assert_eq!(value(&config), original);
                }
                with_severity(config.warnings(), Severity::Repaired)
            }
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::InvalidConfig, "{error}");
                let all = Problem::all_in(&error);
                [Severity::Error, Severity::Repaired]
                    .map(|kind| with_severity(all, kind))
                    .concat()
            }
        };
        match causes.first() {
            Some(cause) => println!("{}: {cause}", cause.severity()),
            None => println!("accepted"),
        }
        match verdict {
            "0" => assert_eq!(causes, []),
            "not judged" => {}
            code => assert!(
                causes.iter().any(|cause| explains(code, cause)),
                "{causes:#?}"
            ),
        }
    }
}
