//! Running tasks, on the threads that wait for them.
//!
//! Nothing runs until somebody waits or asks. That thread then runs what its goal depends on, and
//! the seed mixes in tasks of other streams.

use std::time::Instant;

use super::{Awaited, Point, Work};
use crate::driver::codes;
use crate::sim::host::{Call, Id, Outcome, PATIENCE, Refusal, State};

/// What the first task of a stream that has not run is waiting for.
enum Head {
    Ready,
    /// The task of another stream.
    After(Id),
    /// Something that another thread may do.
    Blocked,
    /// Something that will never happen.
    Stuck,
}

impl State {
    fn has_run(&self, point: Point) -> bool {
        self.streams
            .get(&point.stream)
            .is_none_or(|it| it.queue.done >= point.count)
    }

    fn stream_health(&self, id: Id) -> Outcome {
        self.streams
            .get(&id)
            .map_or(Ok(()), |it| self.health(it.context, it.device))
    }

    fn next_work(&self, id: Id) -> Option<&Work> {
        let queue = &self.streams.get(&id)?.queue;
        Some(
            &queue
                .task(queue.done + 1)
                .filter(|_| queue.has_work_to_run())?
                .work,
        )
    }

    fn head(&self, id: Id) -> Head {
        let (Some(stream), Some(work)) = (self.streams.get(&id), self.next_work(id)) else {
            return Head::Stuck;
        };
        let stalled = self
            .devices
            .get(stream.device)
            .is_some_and(|device| device.stalled);
        match work {
            _ if stalled || stream.queue.computing.is_some() => Head::Blocked,
            Work::Run(run) if self.profiler.holds_up(run.model) => Head::Blocked,
            Work::Wait(Awaited::NextRecord) => Head::Blocked,
            Work::Wait(Awaited::Lost) => Head::Stuck,
            Work::Wait(Awaited::Record(mark)) if !self.has_run(mark.point) => {
                Head::After(mark.point.stream)
            }
            _ => Head::Ready,
        }
    }

    /// The stream that must move for `id` to move, and whether it can.
    fn bottleneck(&self, mut id: Id) -> (Id, Head) {
        // A chain longer than this is a cycle.
        for _ in 0..=self.busy.len() {
            match self.head(id) {
                Head::After(other) => id = other,
                head => return (id, head),
            }
        }
        (id, Head::Stuck)
    }

    /// Some stream with work left, by the seed.
    fn any_busy_stream(&mut self) -> Option<Id> {
        loop {
            let at = self.rng.below(self.busy.len());
            let id = *self.busy.get(at)?;
            match self.streams.get_mut(&id).map(|it| &mut it.queue) {
                Some(queue) if queue.has_work_to_run() => return Some(id),
                Some(queue) => queue.listed = false,
                None => {}
            }
            self.busy.swap_remove(at);
        }
    }

    fn complete(&mut self, point: Point, outcome: Outcome) {
        let Some(stream) = self.streams.get_mut(&point.stream) else {
            return;
        };
        (stream.queue.done, stream.queue.computing) = (point.count, None);
        let Err(error) = outcome else { return };
        if let Some(context) = self
            .contexts
            .get_mut(&stream.context)
            .filter(|it| it.stops_on_failure)
        {
            context.failure = Some(error.code);
            stream.queue.cut_at = Some(point.count);
        }
        // A later failure hides an earlier one (ERR-4).
        stream.error = Some(error);
    }
}

impl Call<'_> {
    /// Blocks until `goal` has run. It confirms nothing.
    pub fn wait_for(&mut self, goal: Point, deadline: Option<Instant>) -> Outcome {
        let aborts = |state: &State| state.streams.get(&goal.stream).map(|it| it.queue.aborts);
        let aborts_before = aborts(self);
        let mut stuck_since = None;
        loop {
            let obstacle = self.run_towards(goal)?;
            if aborts(self) > aborts_before {
                return Err(Refusal::new(
                    codes::RT_STREAM_ABORT,
                    "the stream was aborted",
                ));
            }
            let Some(obstacle) = obstacle else {
                return Ok(());
            };
            let now = Instant::now();
            if deadline.is_some_and(|deadline| now >= deadline) {
                return Err(Refusal::new(
                    codes::RT_STREAM_SYNC_TIMEOUT,
                    "the wait timed out",
                ));
            }
            stuck_since = matches!(obstacle, Head::Stuck).then(|| stuck_since.unwrap_or(now));
            if deadline.is_none() && stuck_since.is_some_and(|since| now - since >= PATIENCE) {
                let detail = format!(
                    "stream {} waits for a record that will never run",
                    goal.stream
                );
                return Err(self.refuse("STR-12", codes::RT_STREAM_ABORT, detail));
            }
            self.sleep(deadline.map_or(PATIENCE, |deadline| deadline - now));
        }
    }

    /// Answers a query, and confirms `goal` if the answer is yes.
    pub fn poll(&mut self, goal: Point) -> Outcome<bool> {
        self.stream_health(goal.stream)?;
        if !self.has_run(goal) {
            let most = self.settings.max_polls as usize;
            let polls = most.min(1 + self.rng.below(most));
            let left = &mut self.stream(goal.stream)?.queue.polls_left;
            *left = left.unwrap_or(polls).checked_sub(1);
            if left.is_some() || self.run_towards(goal)?.is_some() {
                return Ok(false);
            }
        }
        self.confirm(goal);
        Ok(true)
    }

    /// Runs every task that can run, faulted devices' included.
    pub fn run_everything(&mut self) {
        loop {
            let mut ready = self.busy.clone();
            ready.retain(|&id| matches!(self.head(id), Head::Ready));
            if ready.is_empty() {
                return;
            }
            while !ready.is_empty() {
                let id = ready.swap_remove(self.rng.below(ready.len()));
                if matches!(self.head(id), Head::Ready) {
                    self.run_next(id);
                }
            }
        }
    }

    /// Runs tasks until `goal` has run, or gives what is in the way.
    fn run_towards(&mut self, goal: Point) -> Outcome<Option<Head>> {
        loop {
            if !self.has_run(goal) {
                self.run_bystander();
            }
            self.stream_health(goal.stream)?;
            if self.has_run(goal) {
                return Ok(None);
            }
            match self.bottleneck(goal.stream) {
                (id, Head::Ready) => self.run_next(id),
                (_, obstacle) => return Ok(Some(obstacle)),
            }
        }
    }

    /// Perhaps runs a task that nobody asked for. Never a model's: its closure may take any time.
    fn run_bystander(&mut self) {
        if self.rng.coin()
            && let Some(id) = self.any_busy_stream()
            && matches!(self.head(id), Head::Ready)
            && !matches!(self.next_work(id), Some(Work::Run(_)))
        {
            self.run_next(id);
        }
    }

    /// Runs the task at the head of a stream that is ready.
    fn run_next(&mut self, id: Id) {
        let Ok(stream) = self.stream(id) else { return };
        let device = stream.device;
        let point = Point {
            stream: id,
            count: stream.queue.done + 1,
        };
        stream.queue.computing = Some(point.count);
        let Some(task) = stream.queue.task_mut(point.count) else {
            return;
        };
        let failure = task.failure;
        // The task leaves the queue only while the lock is held, so nobody misses its accesses.
        let mut work = std::mem::replace(&mut task.work, Work::Reset);
        for access in work.accesses_mut() {
            self.check_seal(access);
        }
        let mut outcome = match failure {
            Some(code) => Err(Refusal::new(code, "the simulator was told to fail a task")),
            None => self.perform(&work, point, device),
        };
        let job = match (&work, &outcome) {
            (Work::Run(run), Ok(())) => Some(self.prepare(run)),
            _ => None,
        };
        if let Some(task) = self
            .streams
            .get_mut(&id)
            .and_then(|it| it.queue.task_mut(point.count))
        {
            task.work = work;
        }
        match job {
            Some(Ok(mut job)) => {
                let computed = self.unlocked(|| job.compute());
                self.wake_sleepers();
                if self
                    .streams
                    .get(&id)
                    .is_none_or(|it| it.queue.computing != Some(point.count))
                {
                    return;
                }
                outcome = computed.and_then(|()| self.deliver(&job, device));
            }
            Some(Err(refusal)) => outcome = Err(refusal),
            None => {}
        }
        self.complete(point, outcome);
    }
}
