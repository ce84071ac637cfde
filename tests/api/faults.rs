//! Failed tasks, failed waits and faulted devices.

use std::time::Duration;

use ascend_typestate::product::AtlasA2;
use ascend_typestate::sim::Simulator;
use ascend_typestate::{Bound, ErrorKind, Result};

use crate::rig::*;

/// Makes every way of waiting fail, while the device goes on with its work.
fn blind(sim: &Simulator, times: u64) {
    for function in [
        "aclrtSynchronizeStream",
        "aclrtSynchronizeStreamWithTimeout",
        "aclrtStreamQuery",
    ] {
        sim.fail_next(function, times, INTERNAL_ERROR).unwrap();
    }
}

/// Loses a stream, and so marks the device faulted.
fn lose_a_stream(sim: &Simulator, bound: Bound<'_>) -> Result<()> {
    let (mut stream, mut x) = (bound.create_stream()?, bound.alloc_zeroed::<u8>(4)?);
    blind(sim, 99);
    assert_fails(
        stream.scope(|s| s.fill_bytes(&mut s.lend(&mut x), 1)),
        ErrorKind::DeviceFault,
        &[],
    );
    blind(sim, 0);
    Ok(())
}

#[test]
fn a_failed_task_fails_its_scope_and_no_later_one() {
    with_context(|sim, bound| {
        let (mut stream, mut x) = (bound.create_stream()?, bound.alloc_zeroed::<u8>(4)?);
        sim.fail_next_task(0, AICORE_EXCEPTION)?;
        assert_fails(
            stream.scope(|s| s.fill_bytes(&mut s.lend(&mut x), 1)),
            ErrorKind::TaskFailed,
            &["507015"],
        );
        stream.scope(|s| s.fill_bytes(&mut s.lend(&mut x), 2))?;
        assert_eq!((x.to_vec()?, bound.is_faulted()), (vec![2; 4], false));
        Ok(())
    });
}

#[test]
fn a_failed_wait_is_repeated_until_the_stream_is_idle() {
    for failures in [1, 2] {
        with_context(|sim, bound| {
            let (mut stream, mut output) = (bound.create_stream()?, bound.alloc_pinned::<u8>(4)?);
            blind(sim, failures);
            assert_fails(
                stream.scope(|s| s.fill_bytes(&mut s.lend_pinned(&mut output), 1)),
                ErrorKind::Other,
                &["507000"],
            );
            assert_eq!((&*output, bound.is_faulted()), (&[1; 4][..], false));
            Ok(())
        });
    }
}

#[test]
fn a_query_can_show_the_stream_idle_when_no_wait_works() {
    with_context_on(&Simulator::builder().max_polls(0).build(), |sim, bound| {
        let (mut stream, mut output) = (bound.create_stream()?, bound.alloc_pinned::<u8>(4)?);
        sim.fail_next("aclrtSynchronizeStream", 3, INTERNAL_ERROR)?;
        assert!(
            stream
                .scope(|s| s.fill_bytes(&mut s.lend_pinned(&mut output), 1))
                .is_err()
        );
        assert_eq!((&*output, bound.is_faulted()), (&[1; 4][..], false));
        Ok(())
    });
}

#[test]
fn late_work_on_a_lost_stream_reaches_nothing_that_the_program_sees() {
    with_context(|sim, bound| {
        let (mut input, mut output) = (
            bound.alloc_pinned_from_slice(&[7u8; 64])?,
            bound.alloc_pinned_from_slice(&[1; 64])?,
        );
        let (mut stream, mut x) = (bound.create_stream()?, bound.alloc_zeroed(64)?);
        let old_addresses = (input.as_ptr(), output.as_ptr());
        sim.stall(0)?;
        sim.fail_next("aclrtSynchronizeStream", 3, INTERNAL_ERROR)?;
        let outcome = stream.scope(|s| {
            let mut x = s.lend(&mut x);
            s.upload(&mut x, &input)?;
            s.download(&mut output, &x)
        });
        assert_eq!(
            assert_fails(outcome, ErrorKind::DeviceFault, &["force_reset"]).code(),
            Some(INTERNAL_ERROR)
        );

        input[0] = 9;
        sim.resume(0)?;
        sim.run_queued_work();
        assert_eq!((&input[..2], &*output), (&[9, 7][..], &[0; 64][..]));
        assert!(input.as_ptr() != old_addresses.0 && output.as_ptr() != old_addresses.1);
        let moved_to = output.as_ptr();
        output[3] = 5;
        output[4] = 6;
        assert_eq!(output.as_ptr(), moved_to);
        assert_eq!(output[3..5], [5, 6]);
        assert_fails(x.to_vec(), ErrorKind::DeviceFault, &[]);

        assert!(logged(|| drop((input, output, x, stream))).contains("is not freed"));
        assert_eq!(
            (sim.calls_to("aclrtFree")?, sim.calls_to("aclrtFreeHost")?),
            (0, 0)
        );
        assert_eq!(sim.calls_to("aclrtDestroyStreamForce")?, 1);
        Ok(())
    });
}

#[test]
fn a_faulted_device_takes_no_new_work_through_any_token() {
    with_runtime(|sim, acl| {
        let (first, second, healthy) = (acl.set_device(0)?, acl.set_device(0)?, acl.set_device(1)?);
        let context = second.create_context()?;
        let bound = context.bind()?;
        let (mut stream, mut x) = (bound.create_stream()?, bound.alloc_zeroed::<u8>(4)?);
        lose_a_stream(sim, first.create_context()?.bind()?)?;
        first.reset()?;

        let calls = sim.call_count();
        for outcome in [
            context.bind().map(drop),
            bound.create_stream().map(drop),
            bound.alloc_pinned::<u8>(4).map(drop),
            x.copy_from_slice(&[1; 4]),
            stream.scope(|s| s.fill_bytes(&mut s.lend(&mut x), 1)),
            stream.scope(|_| Ok(())),
            stream.synchronize(),
        ] {
            assert_fails(outcome, ErrorKind::DeviceFault, &[]);
        }
        assert_eq!(sim.call_count(), calls);
        assert_fails(second.create_context(), ErrorKind::DeviceFault, &[]);
        assert!(second.is_faulted() && !healthy.is_faulted());
        Ok(healthy
            .create_context()?
            .bind()?
            .create_stream()?
            .destroy()?)
    });
}

#[test]
fn resetting_the_device_recovers_from_a_fault() -> Outcome {
    for force in [false, true] {
        let sim = a2();
        let acl = init::<AtlasA2>(&sim)?;
        let device = acl.set_device(0)?;
        {
            let context = device.create_context()?;
            let x = context.bind()?.alloc_pinned::<u8>(4)?.into_owned();
            let pending = context
                .bind()?
                .create_stream()?
                .submit(x, |s, x| s.fill_bytes(&mut s.lend_pinned(x), 1));
            sim.fault(0, LOST_HEARTBEAT)?;
            let (error, (_stream, x)) = pending.wait().unwrap_err().into_parts();
            sim.run_queued_work();
            assert_eq!((error.kind(), &*x), (ErrorKind::DeviceFault, &[0; 4][..]));
        }
        if force {
            device.force_reset()
        } else {
            device.reset()
        }?;
        let context = acl.set_device(0)?.create_context()?.into_owned();
        assert_eq!(context.bind()?.alloc_from_slice(&[1u8])?.to_vec()?, [1]);
        drop((context, acl));
        assert_clean(&sim);
    }
    Ok(())
}

#[test]
fn a_fault_that_polling_saw_is_kept_for_wait() {
    with_context(|sim, bound| {
        let x = bound.alloc_zeroed::<u8>(4)?.into_owned();
        sim.fail_next_task(0, AICORE_EXCEPTION)?;
        let mut pending = bound
            .create_stream()?
            .submit(x, |s, x| s.fill_bytes(&mut s.lend(x), 1));
        assert!(pending.wait_timeout(Duration::MAX) && pending.is_ready());
        assert_fails(pending.wait(), ErrorKind::TaskFailed, &[]);
        Ok(())
    });
}

#[test]
fn polling_a_lost_stream_ends_and_wait_does_not_block() {
    with_context(|sim, bound| {
        let x = bound.alloc_pinned::<u8>(4)?.into_owned();
        sim.stall(0)?;
        let mut pending = bound
            .create_stream()?
            .submit(x, |s, x| s.fill_bytes(&mut s.lend_pinned(x), 1));
        blind(sim, 99);
        assert!(pending.is_ready());
        blind(sim, 0);
        assert_fails(pending.wait(), ErrorKind::DeviceFault, &[]);
        Ok(())
    });
}

#[test]
fn a_refused_call_fails_the_scope_even_if_the_closure_ignores_it() {
    with_context(|sim, bound| {
        let (mut stream, mut x) = (bound.create_stream()?, bound.alloc_zeroed::<u8>(4)?);
        sim.fail_next("aclrtMemsetAsync", 1, AICORE_EXCEPTION)?;
        let outcome = stream.scope(|s| Ok(s.fill_bytes(&mut s.lend(&mut x), 1).is_err()));
        assert_fails(outcome, ErrorKind::TaskFailed, &["aclrtMemsetAsync"]);
        Ok(())
    });
}

#[test]
fn a_failure_that_cannot_be_returned_is_logged() {
    with_context(|sim, bound| {
        let (mut stream, mut x) = (
            bound.create_stream()?,
            bound.alloc_zeroed::<u8>(4)?.into_owned(),
        );
        sim.fail_next_task(0, AICORE_EXCEPTION)?;
        let log = logged(|| {
            let outcome = stream.scope(|s| {
                let mut x = s.lend(&mut x);
                s.fill_bytes(&mut x, 1)?;
                x.slice(9..).map(drop)
            });
            assert_fails(outcome, ErrorKind::InvalidArgument, &[]);
        });
        assert!(
            log.contains("work on stream") && log.contains("507015"),
            "{log}"
        );

        sim.fail_next_task(0, AICORE_EXCEPTION)?;
        sim.fail_next("aclrtSynchronizeStream", 1, INTERNAL_ERROR)?;
        let log = logged(|| {
            drop(stream.submit(x, |s, x| {
                let mut x = s.lend(x);
                s.fill_bytes(&mut x, 1)?;
                x.slice(9..).map(drop)
            }));
        });
        assert!(
            ["507015", "507000", "not all queued"]
                .iter()
                .all(|word| log.contains(word)),
            "{log}"
        );
        Ok(())
    });
}

#[test]
fn a_stream_that_took_over_from_a_failed_one_fails_too() {
    with_context(|sim, bound| {
        let [mut first, mut second, mut third] = bound.create_streams()?;
        let (mut x, mut output) = (bound.alloc_zeroed::<u8>(4)?, bound.alloc_pinned(4)?);
        sim.fail_next_task(0, AICORE_EXCEPTION)?;
        let words = ["507015", "took over"];
        let outcome = first.scope(|a| {
            let mut x = a.lend(&mut x);
            a.fill_bytes(&mut x, 1)?;
            let outcome = second.scope(|b| {
                let x = b.take_over(a, x)?;
                let outcome = third.scope(|c| c.download(&mut output, &c.take_over(b, x)?));
                assert_fails(outcome, ErrorKind::TaskFailed, &words);
                Ok(())
            });
            assert_fails(outcome, ErrorKind::TaskFailed, &words);
            Ok(())
        });
        assert_fails(outcome, ErrorKind::TaskFailed, &["507015"]);
        Ok(second.scope(|s| s.fill_bytes(&mut s.lend(&mut x), 1))?)
    });
}

#[test]
fn an_outer_scope_keeps_the_fault_of_an_inner_one_that_has_ended() {
    with_context(|sim, bound| {
        let (mut outer, mut inner) = (bound.create_stream()?, bound.create_stream()?);
        let (mut x, mut output) = (bound.alloc_zeroed::<u8>(4)?, bound.alloc_pinned(4)?);
        sim.fail_next_task(0, AICORE_EXCEPTION)?;
        let outcome = outer.scope(|a| {
            let (x, mut taken) = (a.lend(&mut x), None);
            let failed = inner.scope(|b| {
                let mut x = b.take_over(a, x)?;
                b.fill_bytes(&mut x, 1)?;
                taken = Some(a.take_over(b, x)?);
                Ok(())
            });
            assert!(failed.is_err());
            inner.scope(|_| Ok(()))?;
            inner.destroy()?;
            a.download(&mut output, &taken.unwrap())
        });
        assert_fails(outcome, ErrorKind::TaskFailed, &["took over"]);
        Ok(())
    });
}

#[test]
fn submitted_work_that_hands_a_loan_on_is_waited_for_at_once() -> Outcome {
    let sim = a2();
    let context = context(&sim)?;
    let bound = context.bind()?;
    let x = Box::leak(Box::new(bound.alloc_zeroed::<u8>(4)?.into_owned()));
    let ([mut outer, inner], mut pending) = (bound.create_streams()?, None);
    sim.fail_next_task(0, AICORE_EXCEPTION)?;
    let outcome = outer.scope(|a| {
        pending = Some(inner.submit((), |b, ()| {
            let mut x = b.lend(x);
            b.fill_bytes(&mut x, 1)?;
            a.take_over(b, x).map(drop)
        }));
        Ok(())
    });
    assert_fails(outcome, ErrorKind::TaskFailed, &["took over"]);
    assert_fails(pending.unwrap().wait(), ErrorKind::TaskFailed, &[]);
    assert_eq!(sim.violations(), []);
    Ok(())
}

#[test]
fn a_pinned_target_is_moved_when_the_stream_that_took_it_over_is_lost() {
    with_context(|sim, bound| {
        let [mut outer, mut inner] = bound.create_streams()?;
        let mut output = bound.alloc_pinned::<u8>(4)?;
        let outcome = outer.scope(|a| {
            let loan = a.lend_pinned(&mut output);
            let lost = inner.scope(|b| {
                let mut loan = b.take_over(a, loan)?;
                // This settles the first stream, so that only the second has work left.
                sim.run_queued_work();
                b.fill_bytes(&mut loan, 1)?;
                sim.stall(0).unwrap();
                sim.fail_next("aclrtSynchronizeStream", 6, INTERNAL_ERROR)
                    .unwrap();
                Ok(())
            });
            assert_fails(lost, ErrorKind::DeviceFault, &[]);
            Ok(())
        });
        assert_fails(outcome, ErrorKind::DeviceFault, &[]);
        sim.resume(0)?;
        sim.run_queued_work();
        assert_eq!(*output, [0; 4]);
        Ok(())
    });
}

#[test]
fn a_lost_stream_leaves_alone_a_buffer_that_it_refused() {
    with_context(|sim, bound| {
        let elsewhere = bound.set_device(1)?.create_context()?.into_owned();
        let mut theirs = elsewhere.bind()?.alloc_pinned_from_slice(&[5u8])?;
        let (mut stream, mut x) = (bound.create_stream()?, bound.alloc_zeroed::<u8>(1)?);
        blind(sim, 99);
        let outcome = stream.scope(|s| {
            assert!(s.download(&mut theirs, &s.lend(&mut x)).is_err());
            s.with_raw(drop)
        });
        assert_fails(outcome, ErrorKind::DeviceFault, &[]);
        assert_eq!(*theirs, [5]);
        Ok(())
    });
}

#[test]
fn the_same_failure_again_is_not_logged_again() {
    with_context(|sim, bound| {
        let mut stream = bound.create_stream()?;
        blind(sim, 2);
        assert_eq!(
            logged(|| assert!(stream.scope(|s| s.with_raw(drop)).is_err())),
            ""
        );
        Ok(())
    });
}
