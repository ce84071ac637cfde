//! Threads that really run at once, while devices open and close under them.
//!
//! `ASCEND_TEST_ROUNDS` makes the run longer. Nothing is made to fail, so every call must succeed.

use std::any::Any;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Mutex;
use std::thread;

use ascend_typestate::product::AtlasA2;
use ascend_typestate::sim::{Release, Simulator};
use ascend_typestate::{Context, Device, ErrorKind, Result, Runtime};

use crate::fixtures::{block_on, setting};
use crate::rig::{assert_clean, init};

const THREADS: u8 = 6;
/// Enough that a device often has one holder or none.
const DEVICES: u32 = 5;

/// A handle that whichever thread comes next will drop.
type Bin = Mutex<Option<Box<dyn Any + Send>>>;

/// Runs `round` again and again on each of the threads, with random bits.
fn on_all_threads(round: impl Fn(u32) -> Result<()> + Sync) {
    let rounds = setting("ASCEND_TEST_ROUNDS", 60);
    thread::scope(|scope| {
        for thread in 0..THREADS {
            let bits =
                move |turn| BuildHasherDefault::<DefaultHasher>::new().hash_one((thread, turn));
            let round = &round;
            scope.spawn(move || (0..rounds).for_each(|turn| round(bits(turn) as u32).unwrap()));
        }
    });
}

fn allow_still_in_use(outcome: Result<()>) -> Result<()> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::StillInUse => Ok(()),
        outcome => outcome,
    }
}

fn open(acl: &Runtime, bits: u32) -> Result<(Device<'static>, Context<'static>)> {
    let device = acl.set_device((bits >> 8) % DEVICES)?.into_owned();
    let context = match bits & 1 {
        0 => device.default_context()?.into_owned(),
        _ => device.create_context()?.into_owned(),
    };
    Ok((device, context))
}

/// Works on one device while the thread rests on another, which may be closing.
fn visit(acl: &Runtime, bits: u32, bin: &Bin) -> Result<()> {
    let (device, context) = open(acl, bits)?;
    let bound = context.bind()?;
    let stream = bound.create_stream()?.into_owned();
    let x = bound.alloc_from_slice(&[bits])?.into_owned();
    let y = bound.alloc_pinned(1)?.into_owned();
    let (elsewhere, other) = open(acl, bits.rotate_left(7))?;
    other.bind()?;
    drop((other, elsewhere));

    let pending = stream.submit((x, y), |s, (x, y)| s.download(y, &s.share(x)));
    thread::yield_now();
    let (stream, (x, y)) = match bits & 2 {
        0 => pending.wait()?,
        _ => block_on(pending)?,
    };
    assert_eq!([y[0], x.to_vec()?[0]], [bits; 2]);
    if bits & 4 == 0 {
        let previous = bin.lock().unwrap().replace(Box::new(stream));
        drop(previous);
    } else {
        stream.destroy()?;
    }
    drop((x, y, context));
    allow_still_in_use(match bits & 8 {
        0 => device.reset(),
        _ => device.force_reset(),
    })
}

fn host(release: Release) -> Simulator {
    let builder = Simulator::builder().product::<AtlasA2>();
    builder.devices(DEVICES).release(release).build()
}

#[test]
fn threads_set_use_and_reset_devices_at_once() {
    for release in [Release::Cann9, Release::Cann8_1] {
        let (sim, bin) = (host(release), Bin::default());
        let acl: Runtime = init(&sim).unwrap();
        on_all_threads(|bits| visit(&acl, bits, &bin));
        drop(bin);
        acl.finalize().unwrap();
        assert_clean(&sim);
        assert!((0..DEVICES).all(|device| !sim.is_open(device)));
    }
}

#[test]
fn threads_race_to_initialize_and_the_losers_harm_nobody() {
    let sim = host(Release::Cann9);
    on_all_threads(|bits| match init(&sim) {
        Ok(acl) => {
            visit(&acl, bits, &Bin::default())?;
            acl.finalize()
        }
        Err(error) if error.kind() == ErrorKind::AlreadyInitialized => {
            thread::yield_now();
            Ok(())
        }
        Err(error) => Err(error),
    });
    assert!(sim.calls_to("aclrtSetDevice").unwrap() > 0);
    assert_clean(&sim);
}
