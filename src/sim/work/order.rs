//! Happens-before: which tasks are known to be over, to a stream or to the host.

use std::sync::Arc;

use super::{Awaited, Work};
use crate::sim::host::{Id, IdMap, State};

/// The moment at which a stream has run its first `count` tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point {
    pub stream: Id,
    pub count: u64,
}

/// A recorded point, with the points of other streams that come before it.
#[derive(Clone)]
pub struct Mark {
    pub point: Point,
    earlier: Option<Arc<[Point]>>,
}

impl Mark {
    pub(super) fn points(&self) -> impl Iterator<Item = Point> {
        let earlier = self.earlier.iter().flat_map(|points| points.iter());
        earlier.copied().chain([self.point])
    }
}

/// How far a stream has waited for each other stream. It leaves out what the host has confirmed,
/// so its size follows the waits in flight and not the number of streams.
#[derive(Default)]
pub(super) struct Clock(IdMap<u64>);

impl Clock {
    pub fn of(&self, stream: Id) -> u64 {
        self.0.get(&stream).copied().unwrap_or(0)
    }

    pub fn merge(&mut self, mark: &Mark) {
        for point in mark.points() {
            let count = self.0.entry(point.stream).or_default();
            *count = point.count.max(*count);
        }
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl State {
    /// The point after all that is on a stream now.
    pub fn end_of(&self, stream: Id) -> Point {
        let count = self.streams.get(&stream).map_or(0, |it| it.queue.queued());
        Point { stream, count }
    }

    /// A stream is forgotten only when all its work is over.
    pub fn is_confirmed(&self, point: Point) -> bool {
        self.streams
            .get(&point.stream)
            .is_none_or(|it| it.queue.confirmed >= point.count)
    }

    /// Whether work queued on `stream` from now on is sure to run after `point`.
    pub fn runs_after(&self, stream: Id, point: Point) -> bool {
        let waited = self
            .streams
            .get(&stream)
            .map_or(0, |it| it.queue.clock.of(point.stream));
        stream == point.stream || waited >= point.count || self.is_confirmed(point)
    }

    /// Marks the end of a stream for an event's record.
    pub fn mark(&mut self, point: Point) -> Mark {
        let mut earlier = Vec::new();
        if let Some(stream) = self.streams.get(&point.stream) {
            let points = stream
                .queue
                .clock
                .0
                .iter()
                .map(|(&stream, &count)| Point { stream, count });
            earlier
                .extend(points.filter(|&it| it.stream != point.stream && !self.is_confirmed(it)));
        }
        if let Ok(stream) = self.stream(point.stream) {
            let clock = &mut stream.queue.clock;
            clock.clear();
            clock
                .0
                .extend(earlier.iter().map(|it| (it.stream, it.count)));
        }
        let earlier = (!earlier.is_empty()).then(|| earlier.into());
        Mark { point, earlier }
    }

    /// Gives a record to a wait that was queued before there was one.
    pub fn supply_record(&mut self, wait: Point, mark: &Mark) {
        let Ok(stream) = self.stream(wait.stream) else {
            return;
        };
        let queue = &mut stream.queue;
        if let Some(Work::Wait(awaited @ Awaited::NextRecord)) =
            queue.task_mut(wait.count).map(|it| &mut it.work)
        {
            *awaited = Awaited::Record(mark.clone());
            queue.open_waits -= 1;
            queue.clock.merge(mark);
        }
    }

    /// The host has learnt that `point` is reached, and so is all that it waited for.
    pub fn confirm(&mut self, point: Point) {
        let mut implied = std::mem::take(&mut self.implied_points);
        implied.push(point);
        while let Some(point) = implied.pop() {
            while let Some(work) = self.retire_before(point) {
                if let Work::Wait(Awaited::Record(mark)) = work {
                    implied.extend(mark.points().filter(|&it| !self.is_confirmed(it)));
                }
            }
        }
        self.implied_points = implied;
    }
}
