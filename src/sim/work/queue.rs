//! A stream's tasks, from being queued until the host has confirmed them.

use std::collections::VecDeque;

use super::order::Clock;
use super::task::Task;
use super::{Awaited, Point, Work};
use crate::sim::host::{Call, Id, Outcome, State};
use crate::sim::runtime::Owner;

/// Tasks are numbered from 1, and `confirmed <= done <= queued()`.
#[derive(Default)]
pub struct Queue {
    /// The tasks after the first `confirmed`.
    tasks: VecDeque<Task>,
    pub(super) confirmed: u64,
    pub(super) done: u64,
    /// No task after this one will ever run.
    pub(super) cut_at: Option<u64>,
    /// A thread is computing this task without the lock.
    pub(super) computing: Option<u64>,
    pub(super) clock: Clock,
    /// How many of its waits have no record yet. Until they do, its place in the order is unknown.
    pub(super) open_waits: usize,
    pub(super) aborts: u64,
    /// How many more queries answer "not ready".
    pub(super) polls_left: Option<usize>,
    /// It is in the state's list of busy streams.
    pub(super) listed: bool,
}

impl Queue {
    /// Whether, for all that the host knows, some work is not over.
    pub fn is_pending(&self) -> bool {
        !self.tasks.is_empty()
    }

    pub(super) fn queued(&self) -> u64 {
        self.confirmed + self.tasks.len() as u64
    }

    pub(super) fn has_work_to_run(&self) -> bool {
        self.done < self.cut_at.unwrap_or(self.queued())
    }

    pub(super) fn task(&self, number: u64) -> Option<&Task> {
        self.tasks
            .get(number.checked_sub(self.confirmed + 1)? as usize)
    }

    pub(super) fn task_mut(&mut self, number: u64) -> Option<&mut Task> {
        self.tasks
            .get_mut(number.checked_sub(self.confirmed + 1)? as usize)
    }
}

impl Call<'_> {
    /// Queues `work`, and gives the point after it.
    pub fn enqueue(&mut self, id: Id, mut work: Work) -> Outcome<Point> {
        self.make_room(id)?;
        let caller = self.caller.thread;
        let stream = self.stream(id)?;
        let (context, device, waiters) = (stream.context, stream.device, stream.waiters);
        self.health(context, device)?;
        if waiters > 0 {
            self.violate(
                "OBS-7",
                format!("work is queued on stream {id} while another thread waits for it"),
            );
        }
        let failing = &mut self.device(device)?.failing_tasks;
        let failure = work.can_fail().then(|| failing.pop_front()).flatten();
        let mut point = self.end_of(id);
        point.count += 1;
        self.claim(work.accesses_mut(), point);

        let stream = self.stream(id)?;
        stream.last_user = Some(caller);
        let queue = &mut stream.queue;
        match &work {
            Work::Wait(Awaited::Record(mark)) => queue.clock.merge(mark),
            Work::Wait(_) => queue.open_waits += 1,
            _ => {}
        }
        queue.tasks.push_back(Task { work, failure });
        if !std::mem::replace(&mut queue.listed, true) {
            self.busy.push(id);
        }
        Ok(point)
    }

    /// A full queue blocks until its oldest task is over (STR-13), which also confirms that task.
    fn make_room(&mut self, stream: Id) -> Outcome {
        let depth = self.chip.tasks_per_stream;
        loop {
            let queue = &self.stream(stream)?.queue;
            if queue.tasks.len() < depth {
                return Ok(());
            }
            let oldest = Point {
                stream,
                count: queue.confirmed + 1,
            };
            self.wait_for(oldest, None)?;
            self.confirm(oldest);
        }
    }
}

impl State {
    /// Takes the oldest task off a stream, if it has run and lies before `point`.
    pub(super) fn retire_before(&mut self, point: Point) -> Option<Work> {
        let queue = &mut self.streams.get_mut(&point.stream)?.queue;
        if queue.confirmed >= point.count.min(queue.done) {
            return None;
        }
        let work = queue.tasks.pop_front()?.work;
        queue.confirmed += 1;
        let retired = Point {
            count: queue.confirmed,
            ..point
        };
        if queue.tasks.is_empty() {
            queue.clock.clear();
            queue.polls_left = None;
        }
        self.release(work.accesses(), retired);
        Some(work)
    }

    /// Stops a stream and discards its work (STR-12). That work is then over, but nothing is
    /// learnt about the streams that it waited for.
    pub fn abort_work(&mut self, id: Id) {
        let Ok(stream) = self.stream(id) else { return };
        let queue = &mut stream.queue;
        let ran = queue.done;
        queue.done = queue.queued();
        queue.aborts += 1;
        (queue.computing, queue.cut_at, queue.open_waits) = (None, None, 0);
        let end = self.end_of(id);
        while self.retire_before(end).is_some() {}

        for other in &self.busy {
            let tasks = self.streams.get_mut(other).map(|it| &mut it.queue.tasks);
            for task in tasks.into_iter().flatten() {
                if let Work::Wait(Awaited::Record(mark)) = &task.work
                    && mark.point.stream == id
                    && (ran + 1..=end.count).contains(&mark.point.count)
                {
                    task.work = Work::Wait(Awaited::Lost);
                }
            }
        }
    }

    /// Lets go of a destroyed stream. Nobody knows when the device stops (STR-9), so the seed picks
    /// how much of the work still runs, and all of it keeps its hold on memory.
    pub fn abandon_work(&mut self, id: Id) {
        let Some(stream) = self.streams.get_mut(&id) else {
            return;
        };
        let queue = &mut stream.queue;
        if queue.is_pending() {
            let late = self.rng.below((queue.queued() - queue.done) as usize + 1);
            queue.cut_at.get_or_insert(queue.done + late as u64);
        } else {
            self.streams.remove(&id);
        }
        if self.busy.len() > 2 * self.streams.len() {
            self.busy.retain(|id| self.streams.contains_key(id));
        }
    }

    /// A closed device runs nothing more.
    pub fn forget_work_on(&mut self, device: usize) {
        let abandoned = self
            .streams
            .iter()
            .filter(|(_, it)| it.device == device && it.owner == Owner::Nobody);
        for id in abandoned.map(|(&id, _)| id).collect::<Vec<_>>() {
            self.streams.remove(&id);
            for block in self.memory.blocks.values_mut() {
                block.users.forget(id);
            }
        }
    }
}
