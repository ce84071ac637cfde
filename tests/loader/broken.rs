//! Directories that hold no usable runtime.

use std::fs;

use ascend_typestate::Acl;
use ascend_typestate::ErrorKind::{BrokenInstallation, NotInstalled};

use crate::fixtures::*;

#[test]
fn a_missing_library_is_an_error_that_names_the_place_and_the_files() {
    let dir = scratch();
    for place in [dir.path().to_owned(), dir.path().join("missing")] {
        assert_fails(
            Acl::load_from(&place),
            NotInstalled,
            &[&place, &SINGLE, &SPLIT],
        );
    }
}

#[test]
fn a_path_that_the_system_cannot_take_is_an_error() {
    assert_fails(Acl::load_from(""), NotInstalled, &[&"empty"]);
    assert_fails(Acl::load_from("/a\0b"), BrokenInstallation, &[&"NUL"]);
}

#[test]
fn an_unloadable_file_is_reported_in_the_loaders_words() {
    let dir = scratch();
    let file = dir.path().join(SINGLE);
    write(&file, "not a library\n".repeat(100));
    assert_fails(
        Acl::load_from(&dir),
        BrokenInstallation,
        &[&file, &"invalid ELF header"],
    );
}

#[test]
fn a_truncated_library_does_not_kill_the_process() {
    let dir = scratch();
    let file = dir.path().join(SINGLE);
    minimal(&file, &[]);
    write(&file, &fs::read(&file).unwrap()[..2048]);
    assert_fails(
        Acl::load_from(&dir),
        BrokenInstallation,
        &[&file, &"truncated"],
    );
}

#[test]
fn a_dangling_link_or_a_directory_in_the_librarys_place_is_broken() {
    let dir = scratch();
    let (split, single) = (dir.path().join(SPLIT), dir.path().join(SINGLE));
    link(&split, &dir.path().join("gone"));
    fs::create_dir(&single).unwrap();
    assert_fails(
        Acl::load_from(&dir),
        BrokenInstallation,
        &[&split, &single, &"not a regular file"],
    );
}

#[test]
fn a_missing_dependency_is_named() {
    let dir = scratch();
    let dependency = dir.path().join("libdependency.so");
    compile(&dependency, "int dependency;", &[]);
    minimal_needing(&dir.path().join(SINGLE), &dependency);
    fs::remove_file(&dependency).unwrap();
    assert_fails(
        Acl::load_from(&dir),
        BrokenInstallation,
        &[&dependency, &"set_env.sh"],
    );
}

#[test]
fn an_undefined_symbol_fails_the_load_and_not_a_later_call() {
    let dir = scratch();
    let source = "int nowhere(void); int aclInit(void) { return nowhere(); }";
    compile(&dir.path().join(SINGLE), source, &["-Wl,-z,lazy"]);
    assert_fails(
        Acl::load_from(&dir),
        BrokenInstallation,
        &[&"undefined symbol: nowhere"],
    );
}

#[test]
fn every_missing_essential_function_is_named() {
    let dir = scratch();
    let renames = ["-DaclFinalize=one", "-DaclrtCreateStream=another"];
    minimal(&dir.path().join(SINGLE), &renames);
    let missing = "does not export aclFinalize, aclrtCreateStream";
    assert_fails(Acl::load_from(&dir), BrokenInstallation, &[&missing]);
}
