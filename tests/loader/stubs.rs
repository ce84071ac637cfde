//! Link stubs have the real files' names and symbols, so only their place gives them away.

use std::env;

use ascend_typestate::Acl;
use ascend_typestate::ErrorKind::BrokenInstallation;

use crate::fixtures::*;

#[test]
fn a_stub_is_refused_without_being_loaded() {
    for place in ["devlib", "devlib/linux/aarch64", "lib64/stub"] {
        let root = scratch();
        let dir = root.path().join(place);
        minimal(&dir.join(SINGLE), &[]);
        assert_fails(
            Acl::load_from(&dir),
            BrokenInstallation,
            &[&dir, &"a link stub"],
        );
        assert!(!is_mapped(&dir));
    }
}

#[test]
fn a_stub_is_refused_behind_a_link() {
    let root = scratch();
    let at = |path: &str| root.path().join(path);
    minimal(&at("devlib").join(SINGLE), &[]);
    link(&at("linked_directory"), &at("devlib"));
    link(&at("linked_file").join(SINGLE), &at("devlib").join(SINGLE));
    for dir in [at("linked_directory"), at("linked_file")] {
        assert_fails(
            Acl::load_from(dir),
            BrokenInstallation,
            &[&at("devlib"), &"a link stub"],
        );
    }
}

#[test]
fn a_directory_that_only_looks_like_a_stubs_is_accepted() {
    let root = scratch();
    std::fs::create_dir(root.path().join("devlib")).unwrap();
    for place in ["stubborn", "my-devlib", "no.stub", "devlib/../lib64"] {
        let dir = root.path().join(place);
        minimal(&dir.join(SINGLE), &[]);
        assert_loads(Acl::load_from(&dir), &[dir.join(SINGLE)]);
    }
}

#[test]
fn a_real_runtime_on_top_of_the_drivers_stub_is_refused() {
    let root = scratch();
    let driver = root.path().join("devlib/libascend_hal.so");
    let lib64 = root.path().join("lib64");
    compile(&driver, "int drvGetDevNum(void) { return 0; }", &[]);
    minimal_needing(&lib64.join(SPLIT), &driver);
    assert_fails(
        Acl::load_from(lib64),
        BrokenInstallation,
        &[&driver, &"NPU driver"],
    );
}

#[test]
fn only_a_stub_on_the_loader_path_is_a_broken_installation() {
    in_new_process(
        |home, child| {
            minimal(&home.join("devlib").join(SINGLE), &[]);
            child.env("LD_LIBRARY_PATH", home.join("devlib"));
        },
        |home| {
            let stub = home.join("devlib").join(SINGLE);
            assert_fails(Acl::load(), BrokenInstallation, &[&stub, &"a link stub"]);
            assert!(!is_mapped(&stub));
        },
    );
}

#[test]
fn a_stub_on_the_loader_path_does_not_hide_the_library_after_it() {
    in_new_process(
        |home, child| {
            let dirs = [home.join("stub"), home.join("real")];
            for dir in &dirs {
                minimal(&dir.join(SINGLE), &[]);
            }
            child.env("LD_LIBRARY_PATH", env::join_paths(dirs).unwrap());
        },
        |home| assert_loads(Acl::load(), &[home.join("real").join(SINGLE)]),
    );
}

#[test]
fn a_stub_that_only_the_systems_loader_finds_is_refused() {
    in_new_process(
        |home, child| {
            minimal(&home.join("devlib").join(SINGLE), &[]);
            // To the system's loader, an empty entry is the working directory.
            child
                .env("LD_LIBRARY_PATH", ":")
                .current_dir(home.join("devlib"));
        },
        |home| {
            assert_fails(
                Acl::load(),
                BrokenInstallation,
                &[&home.join("devlib"), &"a link stub"],
            )
        },
    );
}
