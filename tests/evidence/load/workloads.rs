//! Many threads, and many streams. Each checks all the data that it moves.
//!
//! `progress` hears how many operations are done, after each batch.

use std::sync::Barrier;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;

use ascend_typestate::product::AtlasA2;
use ascend_typestate::sim::Simulator;
use ascend_typestate::{Acl, Config, Context, ErrorKind, Result};

/// The operations in one scope.
const BATCH: u64 = 50;

/// How many copies and fills the simulator has been asked to queue.
pub fn queued_operations(sim: &Simulator) -> u64 {
    let calls = |function| sim.calls_to(function).unwrap();
    calls("aclrtMemcpyAsync") + calls("aclrtMemsetAsync")
}

/// The threads share one explicit context, and `operations` between them.
pub fn a_stream_for_each_thread(
    sim: &Simulator,
    threads: u64,
    operations: u64,
    progress: impl Fn(u64) + Sync,
) -> Result<()> {
    let acl = Acl::simulated(sim).init::<AtlasA2>(&Config::default())?;
    let device = acl.set_device(0)?;
    let context = device.create_context()?;
    let (start, done) = (Barrier::new(threads as usize), AtomicU64::new(0));
    let work = |thread| {
        start.wait();
        let count = || progress(done.fetch_add(BATCH, Relaxed) + BATCH);
        relay(&context, thread, operations / threads / BATCH, count)
    };
    thread::scope(|scope| {
        let workers: Vec<_> = (0..threads)
            .map(|it| scope.spawn(move || work(it)))
            .collect();
        workers.into_iter().try_for_each(|it| it.join().unwrap())
    })?;
    context.destroy()?;
    device.reset()?;
    acl.finalize()
}

/// In each batch a value passes along a row of device buffers, so every copy has to happen in turn.
fn relay(
    context: &Context<'_, AtlasA2>,
    thread: u64,
    batches: u64,
    count: impl Fn(),
) -> Result<()> {
    let bound = context.bind()?;
    let mut stream = bound.create_stream()?;
    let (mut input, mut output) = (bound.alloc_pinned(16)?, bound.alloc_pinned(16)?);
    let row = (1..BATCH).map(|_| bound.alloc_zeroed::<u64>(16));
    let mut row = row.collect::<Result<Vec<_>>>()?;
    for batch in 1..=batches {
        input.fill(thread << 32 | batch);
        stream.scope(|s| {
            let mut loans = row.iter_mut().map(|it| s.lend(it));
            let mut latest = loans.next().unwrap();
            s.upload(&mut latest, &input)?;
            for mut next in loans {
                s.copy(&mut next, &latest)?;
                latest = next;
            }
            s.download(&mut output, &latest)
        })?;
        assert_eq!(*output, *input);
        count();
    }
    stream.destroy()
}

/// In each round every stream that the device has is given work before any is waited for.
pub fn every_stream_at_once(sim: &Simulator, rounds: u32, progress: impl Fn(u64)) -> Result<()> {
    let acl = Acl::simulated(sim).init::<AtlasA2>(&Config::default())?;
    let device = acl.set_device(0)?;
    // An explicit context would take a stream of its own.
    let context = device.default_context()?;
    let bound = context.bind()?;
    let mut lanes = Vec::new();
    for stream in bound.create_streams::<1983>()? {
        let x = bound.alloc_zeroed::<u32>(16)?.into_owned();
        lanes.push((
            stream,
            (
                x,
                bound.alloc_pinned(16)?.into_owned(),
                bound.alloc_pinned(16)?.into_owned(),
            ),
        ));
    }
    let one_more = bound.create_stream().map(drop).map_err(|it| it.kind());
    assert_eq!(one_more, Err(ErrorKind::StreamsExhausted));

    for round in 1..=rounds {
        let mut in_flight = Vec::new();
        sim.stall(0).unwrap();
        for (index, (stream, buffers)) in (0..).zip(lanes.drain(..)) {
            in_flight.push(stream.submit(buffers, |s, (x, input, output)| {
                input.fill(round << 16 | index);
                let mut x = s.lend(x);
                s.upload(&mut x, input)?;
                s.download(output, &x)
            }));
        }
        let all_busy = in_flight.iter_mut().all(|it| !it.is_ready());
        sim.resume(0).unwrap();
        assert!(all_busy);
        for pending in in_flight {
            let (stream, buffers) = pending.wait()?;
            assert_eq!(*buffers.2, *buffers.1);
            lanes.push((stream, buffers));
        }
        progress(u64::from(round) * 2 * lanes.len() as u64);
    }
    drop(lanes);
    context.destroy()?;
    device.reset()?;
    acl.finalize()
}
