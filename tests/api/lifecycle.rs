//! Initializing, finalizing, and setting devices.

use ascend_typestate::product::{AnyProduct, AtlasA2, Family, RunMode};
use ascend_typestate::sim::{Release, Simulator};
use ascend_typestate::{Acl, Config, ErrorKind};

use crate::rig::*;

fn old_release() -> Simulator {
    Simulator::builder().release(Release::Cann8_1).build()
}

#[test]
fn the_whole_lifecycle_leaves_nothing_behind() -> Outcome {
    for sim in [a2(), old_release()] {
        let acl = init::<AtlasA2>(&sim)?;
        let device = acl.set_device(1)?;
        let context = device.create_context()?;
        let bound = context.bind()?;
        let streams = bound.create_streams::<3>()?;
        let config = bound.create_subscribe_config()?.into_owned();
        assert_eq!(
            (bound.device_id(), sim.is_open(0), sim.is_open(1)),
            (1, false, true)
        );
        drop(streams);
        context.destroy()?;
        device.reset()?;
        config.destroy()?;
        acl.finalize()?;
        assert_clean(&sim);
    }
    Ok(())
}

#[test]
fn asking_about_the_machine_opens_no_device() {
    let sim = Simulator::builder()
        .chip("Ascend310B4")
        .devices(3)
        .run_mode(RunMode::Device)
        .build();
    with_runtime_on(&sim, |sim, acl| {
        assert_eq!(
            (acl.chip_name(), acl.family()),
            ("Ascend310B4", Some(Family::Atlas200iA2))
        );
        assert_eq!((acl.device_count(), acl.run_mode()), (3, RunMode::Device));
        assert_eq!(acl.version()?.to_string(), "1.17.0");
        assert_eq!(sim.calls_to("aclrtSetDevice")?, 0);
        Ok(())
    });
}

#[test]
fn free_memory_falls_on_the_device_that_allocates() {
    with_runtime(|_, acl| {
        let (first, second) = (acl.set_device(0)?, acl.set_device(1)?);
        let before = (first.memory_info()?.free, second.memory_info()?.free);
        let context = second.create_context()?;
        let _buffer = context.bind()?.alloc_zeroed::<u8>(1 << 20)?;
        assert_eq!(first.memory_info()?.free, before.0);
        assert!(second.memory_info()?.free <= before.1 - (1 << 20));
        Ok(())
    });
}

#[test]
fn a_second_init_fails_and_leaves_the_first_unharmed() {
    for sim in [a2(), old_release()] {
        with_context_on(&sim, |sim, bound| {
            let live = sim.live_resources();
            let error = assert_fails(
                init::<AtlasA2>(sim),
                ErrorKind::AlreadyInitialized,
                &["adopt", "not applied"],
            );
            assert_eq!((error.code(), sim.live_resources()), (Some(100002), live));
            Ok(bound.create_stream()?.destroy()?)
        });
    }
}

#[test]
fn another_configuration_is_refused_before_the_call() -> Outcome {
    let (sim, other) = (a2(), r#"{"err_msg_mode": "1"}"#.parse::<Config>()?);
    let acl = Acl::simulated(&sim).init::<AtlasA2>(&other)?;
    assert_fails(
        init::<AtlasA2>(&sim),
        ErrorKind::AlreadyInitialized,
        &["another configuration"],
    );
    acl.finalize()?;
    assert_fails(
        init::<AtlasA2>(&sim),
        ErrorKind::InvalidConfig,
        &["had first"],
    );
    assert_eq!(sim.calls_to("aclInit")?, 1);
    Acl::simulated(&sim).init::<AtlasA2>(&other)?.finalize()?;
    assert_clean(&sim);
    Ok(())
}

#[test]
fn a_configuration_with_an_event_mode_is_applied_only_once() -> Outcome {
    let (sim, config) = (a2(), r#"{"acl_graph": {"event_mode": "1"}}"#.parse()?);
    let init = || Acl::simulated(&sim).init::<AtlasA2>(&config);
    init()?.finalize()?;
    assert_fails(init(), ErrorKind::InvalidConfig, &["event_mode"]);
    assert_eq!(sim.calls_to("aclInit")?, 1);
    Ok(())
}

#[test]
fn the_old_release_is_initialized_only_once() -> Outcome {
    let sim = old_release();
    init::<AtlasA2>(&sim)?.finalize()?;
    assert_fails(
        init::<AtlasA2>(&sim),
        ErrorKind::Unsupported,
        &["only once"],
    );
    assert_clean(&sim);
    Ok(())
}

#[test]
fn a_failed_init_undoes_only_what_it_reached() -> Outcome {
    for function in [
        "aclrtGetDeviceCount",
        "aclrtGetSocName",
        "aclInit",
        "aclrtGetRunMode",
    ] {
        let sim = a2();
        sim.fail_next(function, 1, INTERNAL_ERROR)?;
        assert_eq!(
            init::<AtlasA2>(&sim).unwrap_err().function(),
            Some(function)
        );
        assert_clean(&sim);
        init::<AtlasA2>(&sim)?.finalize()?;
    }
    Ok(())
}

#[test]
fn each_set_of_a_device_is_counted() {
    with_runtime(|sim, acl| {
        let (first, second) = (acl.set_device(0)?, acl.set_device(0)?);
        first.reset()?;
        assert!(sim.is_open(0));
        second.reset()?;
        assert!(!sim.is_open(0));
        assert_eq!(
            (
                sim.calls_to("aclrtSetDevice")?,
                sim.calls_to("aclrtResetDevice")?
            ),
            (2, 2)
        );
        Ok(())
    });
}

#[test]
fn force_reset_is_refused_while_another_token_holds_the_device() {
    with_runtime(|sim, acl| {
        let (kept, _elsewhere) = (acl.set_device(0)?, acl.set_device(1)?);
        assert_fails(
            acl.set_device(0)?.force_reset(),
            ErrorKind::StillInUse,
            &["another token"],
        );
        assert_eq!(sim.calls_to("aclrtResetDeviceForce")?, 0);
        kept.default_context()?.bind()?.create_stream()?.destroy()?;
        kept.force_reset()?;
        assert_eq!(
            (sim.calls_to("aclrtResetDeviceForce")?, sim.is_open(0)),
            (1, false)
        );
        Ok(())
    });
}

#[test]
fn a_default_device_takes_no_hidden_reference() -> Outcome {
    let sim = a2();
    let config = r#"{"defaultDevice": {"default_device": "1"}}"#.parse()?;
    let acl = Acl::simulated(&sim).init::<AnyProduct>(&config)?;
    let context = acl.set_device(0)?.create_context()?.into_owned();
    let buffer = context.bind()?.alloc_zeroed::<u8>(4)?.into_owned();
    std::thread::spawn(move || drop(buffer)).join().unwrap();
    std::thread::spawn(move || drop(context)).join().unwrap();
    acl.finalize()?;
    assert_clean(&sim);
    Ok(())
}
