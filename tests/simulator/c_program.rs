//! A C program against the simulator's C library.

use crate::c_library::{self, compiler, program, succeed};

#[test]
fn a_c_program_runs_a_subscribed_model_and_is_told_of_its_mistake() {
    let (library, build) = (c_library::directory(), tempfile::tempdir().unwrap());
    let (root, binary) = (env!("CARGO_MANIFEST_DIR"), build.path().join("program"));
    let mut compile = compiler();
    compile
        .arg(format!("{root}/tests/simulator/program.c"))
        .arg("-o")
        .arg(&binary);
    compile.arg("-L").arg(library).arg("-lascendcl");
    succeed(
        compile
            .args(["-Xlinker", "-rpath", "-Xlinker"])
            .arg(library),
    );

    let output = succeed(program(binary).arg(format!("{root}/examples/ascendcl/affine.om")));
    let (stdout, stderr) = (
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr),
    );
    assert_eq!(
        stdout,
        "Ascend910B1 x 2\ny = 3 5 7 9\nscale 3000 ns\nshift 2000 ns\n"
    );
    assert_eq!(stderr.matches("violation of").count(), 1, "{stderr}");
    assert!(stderr.contains("violation of MEM-7"), "{stderr}");
}
