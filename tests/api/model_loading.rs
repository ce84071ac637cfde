//! Loading and describing models.

use ascend_typestate::product::RunMode;
use ascend_typestate::sim::{Release, Simulator};
use ascend_typestate::{DataType, ErrorKind};

use crate::rig::*;
use crate::stand_ins::{double, host, stocked};

#[test]
fn a_model_describes_its_tensors() {
    with_context_on(&host(), |_, bound| {
        let model = bound.load_model("mixed.om")?;
        let tensors = model.inputs().iter().chain(model.outputs());
        let described: Vec<_> = tensors
            .map(|it| (it.to_string(), it.buffer_bytes(), it.buffer_len()))
            .collect();
        let expected = [
            (r#""pixels": u8[3]"#, 3, 3),
            (r#""scale": f32[1]"#, 4, 1),
            (r#""scaled": i64[3]"#, 24, 3),
            (r#""bright": bool[3]"#, 3, 3),
        ];
        assert_eq!(
            described,
            expected.map(|(text, bytes, len)| (text.to_owned(), bytes, len))
        );
        let scale = &model.inputs()[1];
        assert_eq!(
            (scale.name(), scale.data_type(), scale.shape()),
            ("scale", DataType::F32, &[1][..])
        );
        assert_eq!((model.batch_sizes(), model.batch_size()), (&[][..], None));
        Ok(model.unload()?)
    });
}

#[test]
fn a_model_loads_from_bytes_that_do_not_outlive_the_call() {
    for host in [
        Simulator::builder(),
        Simulator::builder().release(Release::Cann8_1),
        Simulator::builder()
            .chip("Ascend310B4")
            .run_mode(RunMode::Device),
    ] {
        with_context_on(&stocked(host.build()), |_, bound| {
            let mut bytes = b"the bytes of double.om".to_vec();
            let mut model = bound.load_model_from_bytes(&bytes)?;
            bytes.fill(0);
            assert_eq!(model.run::<f32>(&[&[1.0f32, 2.0]])?, [[2.0, 4.0]]);
            Ok(())
        });
    }
}

#[test]
fn a_missing_empty_or_truncated_file_is_an_error_with_its_path() {
    with_context_on(&host(), |_, bound| {
        let directory = tempfile::tempdir()?;
        let path = |name: &str| directory.path().join(name);
        std::fs::write(path("empty.om"), "")?;
        std::fs::write(path("cut.om"), "the bytes of")?;
        std::fs::create_dir(path("folder.om"))?;
        for (name, why) in [
            ("missing.om", "No such file"),
            ("empty.om", "is empty"),
            ("cut.om", "has 12 bytes"),
            ("folder.om", "not a file"),
        ] {
            assert_fails(
                bound.load_model(path(name)),
                ErrorKind::InvalidModel,
                &[path(name).to_str().unwrap(), why],
            );
        }
        assert_fails(
            bound.load_model("a\0b.om"),
            ErrorKind::InvalidModel,
            &["NUL"],
        );
        assert_fails(bound.load_model(""), ErrorKind::InvalidModel, &[]);
        assert_fails(
            bound.load_model_from_bytes(b""),
            ErrorKind::InvalidModel,
            &["no bytes"],
        );
        assert_fails(
            bound.load_model_from_bytes(b"the bytes of"),
            ErrorKind::InvalidModel,
            &["12 bytes"],
        );
        Ok(())
    });
}

#[test]
fn running_out_of_something_while_loading_keeps_its_kind() {
    with_context_on(&host(), |sim, bound| {
        for (code, kind) in [
            (207005, ErrorKind::StreamsExhausted),
            (245000, ErrorKind::OutOfMemory),
            (INTERNAL_ERROR, ErrorKind::InvalidModel),
        ] {
            sim.fail_next("aclmdlLoadFromFile", 1, code)?;
            assert_fails(bound.load_model("double.om"), kind, &["double.om"]);
        }
        Ok(())
    });
}

#[test]
fn a_model_whose_sizes_cannot_be_checked_is_refused_and_unloaded() {
    with_context(|sim, bound| {
        for model in [
            double(&[1, -1]),
            double(&[1]).input("ascend_dynamic_aipp_data", DataType::U8, [64]),
            double(&[1]).input("ascend_mbatch_shape_data", DataType::I64, [2]),
        ] {
            sim.register_path("dynamic.om", model)?;
            assert_fails(
                bound.load_model("dynamic.om"),
                ErrorKind::Unsupported,
                &["dynamic.om"],
            );
        }
        Ok(())
    });
}
