//! Operator subscription, through a real pipe.

use std::io::{PipeReader, Read};
use std::os::fd::IntoRawFd;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use ascend_typestate::sim::StandIn;

use crate::configuration::init_with;
use crate::models::Loaded;
use crate::rig::*;

const RECORD: usize = 80;

/// A pipe, and a config for it. It must outlive every record and the unsubscribing.
struct Tap {
    reader: PipeReader,
    fd: Box<AtomicI32>,
    config: Ptr,
}

impl Tap {
    fn with(rig: &Rig, times: i8, metrics: u32) -> Self {
        let (reader, writer) = std::io::pipe().unwrap();
        let fd = Box::new(AtomicI32::new(writer.into_raw_fd()));
        let config =
            Ptr(
                c!(rig.aclprofCreateSubscribeConfig(times, metrics, Ptr(fd.as_ptr().cast())))
                    .cast(),
            );
        Self { reader, fd, config }
    }

    fn new(rig: &Rig) -> Self {
        Self::with(rig, 1, ACL_AICORE_NONE)
    }

    fn on(rig: &Rig, model: Loaded) -> Self {
        let tap = Self::new(rig);
        ok!(rig.aclprofModelSubscribe(model.id, tap.config));
        tap
    }

    fn is_closed(&self) -> bool {
        self.fd.load(Relaxed) == -1
    }

    /// Reads to the end, into aligned words.
    fn drain(&self) -> Vec<u64> {
        let mut bytes = Vec::new();
        (&self.reader).read_to_end(&mut bytes).unwrap();
        bytes
            .chunks(8)
            .map(|word| u64::from_ne_bytes(word.try_into().unwrap()))
            .collect()
    }
}

/// Operator `n` is named `op n`, and takes `n + 1` microseconds.
fn model_of(rig: &Rig, operators: u64) -> Loaded {
    let add =
        |model: StandIn, n| model.operator(format!("op {n}"), "Conv", Duration::from_micros(n + 1));
    rig.load((0..operators).fold(StandIn::new(|_, _| Ok(())), add))
}

fn one_record(rig: &Rig) -> Vec<u64> {
    let model = model_of(rig, 1);
    let tap = Tap::on(rig, model);
    assert_eq!(rig.execute(model), 0);
    ok!(rig.aclprofModelUnSubscribe(model.id));
    tap.drain()
}

/// Two models on two devices, both subscribed.
fn on_two_devices(rig: &Rig) -> [(Loaded, Tap); 2] {
    [0, 1].map(|device| {
        ok!(rig.aclrtSetDevice(device));
        let model = model_of(rig, 1);
        (model, Tap::on(rig, model))
    })
}

detectors! {
    a_descriptor_cast_to_a_pointer: "PROF-1", |rig, wrong| {
        let mut fd = [5];
        c!(rig.aclprofCreateSubscribeConfig(1, 0, if wrong { NULL.plus(5) } else { Ptr::to(&mut fd) }));
    };
    changing_the_int: "PROF-2", |rig, wrong| {
        let model = model_of(rig, 1);
        let tap = Tap::on(rig, model);
        tap.fd.fetch_add(wrong.into(), Relaxed);
        ok!(rig.aclprofModelUnSubscribe(model.id));
    };
    destroying_a_config_twice: "PROF-3", |rig, wrong| {
        let model = model_of(rig, 1);
        let tap = Tap::on(rig, model);
        for _ in 0..=u8::from(wrong) {
            c!(rig.aclprofDestroySubscribeConfig(tap.config));
        }
        ok!(rig.aclprofModelUnSubscribe(model.id));
    };
    closing_the_descriptor_that_the_library_owns: "PROF-4", |rig, wrong| {
        let model = model_of(rig, 1);
        let (tap, other) = (Tap::on(rig, model), Tap::new(rig));
        if wrong {
            // SAFETY: both are this test's. It closes the first and reuses its number in one step.
            unsafe { libc::dup2(other.fd.load(Relaxed), tap.fd.load(Relaxed)) };
        }
        ok!(rig.aclprofModelUnSubscribe(model.id));
    };
    subscribing_again_while_the_close_is_deferred: "PROF-5", |rig, wrong| {
        let [(first, _deferred), (second, _other)] = on_two_devices(rig);
        ok!(rig.aclprofModelUnSubscribe(first.id));
        if !wrong {
            ok!(rig.aclprofModelUnSubscribe(second.id));
        }
        let _again = Tap::on(rig, first);
        ok!(rig.aclprofModelUnSubscribe(if wrong { second.id } else { first.id }));
    };
    unloading_before_unsubscribing: "PROF-7", |rig, wrong| {
        let model = model_of(rig, 1);
        let _tap = Tap::on(rig, model);
        if wrong {
            ok!(rig.aclmdlUnload(model.id));
        }
        assert_eq!(c!(rig.aclprofModelUnSubscribe(model.id)), if wrong { codes::INVALID_MODEL_ID } else { 0 });
    };
    subscribing_twice: "PROF-8", |rig, wrong| {
        let (first, second) = (model_of(rig, 1), model_of(rig, 1));
        let tap = Tap::on(rig, first);
        let code = c!(rig.aclprofModelSubscribe(if wrong { first.id } else { second.id }, tap.config));
        assert_eq!(code, if wrong { codes::PROF_REPEAT_SUBSCRIBE } else { 0 });
    };
    subscribing_with_other_metrics: "PROF-9", |rig, wrong| {
        let _first = Tap::on(rig, model_of(rig, 1));
        let second = Tap::with(rig, 1, if wrong { ACL_AICORE_L2_CACHE } else { ACL_AICORE_NONE });
        let code = c!(rig.aclprofModelSubscribe(model_of(rig, 1).id, second.config));
        assert_eq!(code, if wrong { codes::INVALID_PROFILING_CONFIG } else { 0 });
    };
    closing_the_read_end_first: "PROF-11", |rig, wrong| {
        let model = model_of(rig, 1);
        let Tap { reader, fd, .. } = Tap::on(rig, model);
        let _kept = (!wrong).then_some(reader);
        // A process that another test has just forked holds the read end until it starts its
        // program.
        let mut write_end = libc::pollfd { fd: fd.load(Relaxed), events: 0, revents: 0 };
        // SAFETY: it is one valid entry.
        assert_eq!(unsafe { libc::poll(&mut write_end, 1, -i32::from(wrong)) }, i32::from(wrong));
        assert_eq!(rig.execute(model), 0);
        ok!(rig.aclprofModelUnSubscribe(model.id));
    };
    asking_for_neither_times_nor_metrics: "PROF-12", |rig, wrong| {
        let tap = Tap::with(rig, 0, if wrong { ACL_AICORE_NONE } else { 0 });
        c!(rig.aclprofModelSubscribe(model_of(rig, 1).id, tap.config));
    };
    metrics_that_do_not_exist: "PROF-13", |rig, wrong| {
        Tap::with(rig, 1, ACL_AICORE_MEMORY_ACCESS + u32::from(wrong));
    };
    part_of_a_record: "PROF-14", |rig, wrong| {
        c!(rig.aclprofGetOpEnd(Ptr::to(&mut one_record(rig)), RECORD - usize::from(wrong), 0));
    };
    a_damaged_record: "PROF-15", |rig, wrong| {
        let mut record = one_record(rig);
        record[3] ^= u64::from(wrong);
        let id = c!(rig.aclprofGetModelId(Ptr::to(&mut record), RECORD, 0));
        assert_eq!(id, if wrong { codes::INVALID_PARAM as usize } else { 1 });
    };
    reading_a_name_twice: "PROF-16", |rig, wrong| {
        let (mut record, mut name) = (one_record(rig), [0_u8; 5]);
        for _ in 0..=u8::from(wrong) {
            c!(rig.aclprofGetOpName(Ptr::to(&mut record), RECORD, 0, Ptr::to(&mut name), 5));
        }
        assert_eq!(rig.sim.unread_records(), 1);
    };
    a_longer_buffer_than_the_name_needs: "PROF-17", |rig, wrong| {
        let mut name = *b"#######";
        let len = if wrong { 7 } else { 5 };
        ok!(rig.aclprofGetOpName(Ptr::to(&mut one_record(rig)), RECORD, 0, Ptr::to(&mut name), len));
        assert_eq!(&name, if wrong { b"op 0##\0" } else { b"op 0\0##" });
    };
}

#[test]
fn more_records_than_a_pipe_holds_arrive_whole_in_order_and_in_nanoseconds() {
    let rig = Rig::new();
    let model = model_of(&rig, 1000);
    let tap = Tap::on(&rig, model);
    let (fd, mut reader) = (&tap.fd, &tap.reader);
    let mut bytes = Vec::new();
    thread::scope(|scope| {
        (0..2).for_each(|_| assert_eq!(rig.execute(model), 0));
        scope.spawn(|| reader.read_to_end(&mut bytes).unwrap());
        ok!(rig.aclprofModelUnSubscribe(model.id));
    });
    assert_eq!((bytes.len(), fd.load(Relaxed)), (2000 * RECORD, -1));
    assert_eq!(get!(rig, |out| aclprofGetOpDescSize(out)), RECORD);

    let mut last_end = 0;
    for (n, bytes) in (0..1000).cycle().zip(bytes.chunks(RECORD)) {
        let mut words: [u64; 10] = bytemuck::pod_read_unaligned(bytes);
        let (record, mut text) = (Ptr::to(&mut words), [0_u8; 16]);
        let len: usize = get!(rig, |out| aclprofGetOpNameLen(record, RECORD, 0, out));
        ok!(rig.aclprofGetOpName(record, RECORD, 0, Ptr::to(&mut text), len));
        assert_eq!(&text[..len], format!("op {n}\0").as_bytes());
        ok!(rig.aclprofGetOpType(record, RECORD, 0, Ptr::to(&mut text), 5));
        assert_eq!(&text[..5], b"Conv\0");
        assert_eq!(
            c!(rig.aclprofGetOpDuration(record, RECORD, 0)),
            (n + 1) * 1000
        );
        assert!(c!(rig.aclprofGetOpStart(record, RECORD, 0)) >= last_end);
        last_end = c!(rig.aclprofGetOpEnd(record, RECORD, 0));
    }
    assert_eq!(rig.sim.unread_records(), 0);
    rig.assert_clean();
}

#[test]
fn a_pipe_that_nobody_drains_is_reported_in_place_of_a_deadlock() {
    let rig = Rig::new();
    let model = model_of(&rig, 1000);
    let _tap = Tap::on(&rig, model);
    (0..20).for_each(|_| assert_eq!(rig.execute(model), 0));
    ok!(rig.aclprofModelUnSubscribe(model.id));
    assert_eq!(rig.rules(), ["PROF-10"]);
}

#[test]
fn the_last_model_of_a_device_is_closed_only_with_the_last_of_the_process() {
    let rig = Rig::new();
    let [(first, first_tap), (second, second_tap)] = on_two_devices(&rig);
    let third = model_of(&rig, 1);
    let third_tap = Tap::on(&rig, third);
    ok!(rig.aclprofModelUnSubscribe(third.id));
    ok!(rig.aclprofModelUnSubscribe(first.id));
    assert!(third_tap.is_closed() && !first_tap.is_closed());
    ok!(rig.aclprofModelUnSubscribe(second.id));
    assert!(first_tap.is_closed() && second_tap.is_closed());
    assert!(first_tap.drain().is_empty());
    rig.assert_clean();
}

#[test]
fn a_shared_descriptor_stays_open_for_its_last_subscription() {
    let rig = Rig::new();
    let (first, second) = (model_of(&rig, 1), model_of(&rig, 2));
    let tap = Tap::on(&rig, first);
    ok!(rig.aclprofModelSubscribe(second.id, tap.config));
    ok!(rig.aclprofModelUnSubscribe(first.id));
    assert_eq!((rig.execute(first), rig.execute(second)), (0, 0));
    ok!(rig.aclprofModelUnSubscribe(second.id));
    assert_eq!(tap.drain().len() * 8, 2 * RECORD);
    rig.assert_clean();
}

#[test]
fn without_its_back_end_the_profiler_succeeds_and_does_nothing() {
    let rig = Rig::on(Simulator::builder().profiler_backend(false));
    let model = model_of(&rig, 1);
    let tap = Tap::on(&rig, model);
    assert_eq!(rig.execute(model), 0);
    ok!(rig.aclprofModelUnSubscribe(model.id));
    assert!(!tap.is_closed());
    assert_eq!(rig.sim.unread_records(), 0);
    rig.assert_clean();
}

#[test]
fn profiling_in_the_configuration_excludes_subscription() {
    for (switch, code, rules) in [
        ("off", 0, vec![]),
        ("on", codes::PROF_ALREADY_RUN, vec!["PROF-20"]),
    ] {
        let rig = Rig::bare(Simulator::builder());
        assert_eq!(
            init_with(
                &rig,
                &format!(r#"{{"profiler": {{"switch": "{switch}"}}}}"#)
            ),
            0
        );
        ok!(rig.aclrtSetDevice(0));
        let tap = Tap::new(&rig);
        assert_eq!(
            c!(rig.aclprofModelSubscribe(model_of(&rig, 1).id, tap.config)),
            code
        );
        assert_eq!(rig.rules(), rules);
    }
}
