//! The thread that writes records into the pipes, while any subscription lasts.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::Profiler;
use super::pipe::{Pipe, Tampering, block_sigpipe};
use super::record::Record;
use crate::sim::host::{Call, PATIENCE, Rng, Shared, State};
use crate::sim::model::Compiled;

/// The length of the vendor's queue (PROF-10). Subscribed models wait while it is full.
const MAX_BACKLOG: u64 = 200_000;
const RECORDS_PER_CHUNK: usize = 512;
/// How often a writer that is blocked on a full pipe looks at the state.
const LOOK_UP_AFTER: Duration = Duration::from_millis(50);

/// Records that are yet to be written. A run takes one entry, however many operators it has.
#[derive(Default)]
pub(super) struct Backlog {
    runs: VecDeque<Reported>,
    /// Counts of records since the start.
    queued: u64,
    written: u64,
    /// The model whose pipe the writer is using without the lock.
    writing: Option<u32>,
    /// How many threads are waiting for the writer.
    flushers: usize,
    writer: Option<Writer>,
}

struct Reported {
    model: u32,
    stand_in: Arc<Compiled>,
    next_operator: usize,
    next_start: u64,
}

struct Writer {
    thread: JoinHandle<()>,
    stop: Arc<AtomicBool>,
}

impl Backlog {
    fn has_records_of(&self, model: u32) -> bool {
        self.writing == Some(model) || self.runs.iter().any(|run| run.model == model)
    }

    fn is_full(&self) -> bool {
        self.queued - self.written >= MAX_BACKLOG
    }
}

impl Profiler {
    /// Whether the next run of `model` must wait for the writer.
    pub fn holds_up(&self, model: u32) -> bool {
        self.backlog.is_full() && self.is_subscribed(model)
    }

    pub fn report_run(&mut self, model: u32, stand_in: &Arc<Compiled>, start: u64) {
        let wanted = self
            .subscriptions
            .get(&model)
            .is_some_and(|it| it.active && it.settings.times);
        if wanted && !stand_in.operators.is_empty() {
            self.backlog.queued += stand_in.operators.len() as u64;
            self.backlog.runs.push_back(Reported {
                model,
                stand_in: stand_in.clone(),
                next_operator: 0,
                next_start: start,
            });
            if let Some(writer) = &self.backlog.writer {
                writer.thread.thread().unpark();
            }
        }
    }

    /// Drops what is queued for a model.
    fn discard_records(&mut self, model: u32) {
        let backlog = &mut self.backlog;
        backlog.runs.retain(|run| {
            if run.model == model {
                backlog.written += (run.stand_in.operators.len() - run.next_operator) as u64;
            }
            run.model != model
        });
    }

    /// Encodes the oldest records, as long as they are of `model`, and gives how many.
    fn encode_chunk(&mut self, model: u32, record_size: usize, chunk: &mut Vec<u8>) -> u64 {
        let mut count = 0;
        while count < RECORDS_PER_CHUNK
            && let Some(run) = self
                .backlog
                .runs
                .front_mut()
                .filter(|run| run.model == model)
        {
            if let Some(operator) = run.stand_in.operators.get(run.next_operator) {
                let start = run.next_start;
                run.next_start = start.saturating_add(operator.nanos);
                let index = self.names.add(run.stand_in.clone(), run.next_operator);
                Record {
                    model,
                    index,
                    start,
                    end: run.next_start,
                }
                .encode(record_size, chunk);
                run.next_operator += 1;
                count += 1;
            }
            if run.next_operator >= run.stand_in.operators.len() {
                self.backlog.runs.pop_front();
            }
        }
        count as u64
    }
}

impl State {
    pub(super) fn start_writer(&mut self) -> io::Result<()> {
        if let (None, Some(shared)) = (&self.profiler.backlog.writer, self.shared.upgrade()) {
            let stop = Arc::new(AtomicBool::new(false));
            let task = Task {
                stop: stop.clone(),
                rng: Rng::new(self.settings.seed),
            };
            let thread = thread::Builder::new().name("sim-profiler".to_owned());
            let thread = thread.spawn(move || task.run(&shared))?;
            self.profiler.backlog.writer = Some(Writer { thread, stop });
        }
        Ok(())
    }
}

impl Call<'_> {
    /// Waits until all that is queued now has been written, and the pipe of `model` is not in use.
    pub(super) fn flush_records(&mut self, model: u32) {
        let target = self.profiler.backlog.queued;
        self.profiler.backlog.flushers += 1;
        while self.profiler.backlog.written < target || self.profiler.backlog.has_records_of(model)
        {
            self.sleep(PATIENCE);
        }
        self.profiler.backlog.flushers -= 1;
    }

    pub fn stop_writer(&mut self) {
        let Some(Writer { thread, stop }) = self.profiler.backlog.writer.take() else {
            return;
        };
        stop.store(true, Ordering::Relaxed);
        thread.thread().unpark();
        // The writer itself may drop the last stand-in, and with it the last handle to the host.
        if thread.thread().id() != thread::current().id() {
            // It has no result, and does not panic.
            let _ = self.unlocked(|| thread.join());
        }
    }
}

struct Task {
    stop: Arc<AtomicBool>,
    /// Its own, so that its timing does not change the order of queued work.
    rng: Rng,
}

impl Task {
    fn run(mut self, shared: &Shared) {
        block_sigpipe();
        let mut chunk = Vec::new();
        let mut call = shared.enter("the profiler's thread");
        while !self.stop.load(Ordering::Relaxed) {
            let record_size = call.record_size();
            let profiler = &mut call.profiler;
            let Some(model) = profiler.backlog.runs.front().map(|run| run.model) else {
                call.unlocked(thread::park);
                continue;
            };
            let Some(pipe) = profiler.subscriptions.get(&model).map(|it| it.pipe) else {
                profiler.discard_records(model);
                continue;
            };
            chunk.clear();
            let count = profiler.encode_chunk(model, record_size, &mut chunk);
            profiler.backlog.writing = Some(model);
            let outcome = pipe
                .check()
                .and_then(|()| self.write(&mut call, &pipe, &chunk));
            call.profiler.backlog.writing = None;
            call.profiler.backlog.written += count;
            if outcome.is_err() {
                call.profiler.discard_records(model);
            }
            call.report_tampering(outcome);
        }
    }

    fn write(&mut self, call: &mut Call<'_>, pipe: &Pipe, chunk: &[u8]) -> Result<(), Tampering> {
        // A pipe has no record boundaries, so readers must cope with a write that ends anywhere.
        let cut = if self.rng.below(4) == 0 {
            self.rng.below(chunk.len())
        } else {
            0
        };
        let (head, tail) = chunk.split_at_checked(cut).unwrap_or((chunk, &[]));
        for mut rest in [head, tail] {
            let mut stuck_since = None;
            while !rest.is_empty() && !self.stop.load(Ordering::Relaxed) {
                let written = call.unlocked(|| write_while_there_is_room(pipe, rest))?;
                rest = rest.get(written..).unwrap_or_default();
                let backlog = &call.profiler.backlog;
                let stuck = written == 0 && (backlog.flushers > 0 || backlog.is_full());
                stuck_since = stuck.then(|| stuck_since.unwrap_or_else(Instant::now));
                if stuck_since.is_some_and(|since| since.elapsed() >= PATIENCE) {
                    return Err(("PROF-10", "nobody drains the pipe, which is a deadlock"));
                }
            }
        }
        Ok(())
    }
}

fn write_while_there_is_room(pipe: &Pipe, bytes: &[u8]) -> Result<usize, Tampering> {
    let mut total = 0;
    while let Some(rest @ [_, ..]) = bytes.get(total..) {
        match pipe.write(rest, LOOK_UP_AFTER)? {
            0 => break,
            written => total += written,
        }
    }
    thread::yield_now();
    Ok(total)
}
