//! Who may still be using which bytes.

use super::Point;
use crate::sim::host::{Id, IdMap, State};
use crate::sim::runtime::Span;

/// One task's use of one range.
#[derive(Clone, Copy)]
pub struct Access {
    pub span: Span,
    pub writes: bool,
    seal: Option<Seal>,
}

/// What memory that the host can reach held when a task was queued. The simulator cannot see the
/// host's stores, only that the bytes have changed without it.
#[derive(Clone, Copy)]
struct Seal {
    fingerprint: u64,
    version: u64,
    /// The call during which it was last found intact.
    checked_in: u64,
}

impl Access {
    pub fn read(span: Span) -> Self {
        Self {
            span,
            writes: false,
            seal: None,
        }
    }

    pub fn write(span: Span) -> Self {
        Self {
            span,
            writes: true,
            seal: None,
        }
    }

    pub fn conflicts_with(&self, other: &Self) -> bool {
        (self.writes || other.writes) && self.span.overlaps(&other.span)
    }
}

/// The streams with unconfirmed tasks on one block, and the last such task of each.
#[derive(Default)]
pub struct Users {
    all: IdMap<u64>,
    writers: IdMap<u64>,
}

impl Users {
    pub fn any(&self) -> Option<Id> {
        self.all.keys().min().copied()
    }

    pub(super) fn forget(&mut self, stream: Id) {
        self.all.remove(&stream);
        self.writers.remove(&stream);
    }
}

impl State {
    /// Checks what the host is about to touch at once. A conflict with queued work breaks `rule`.
    pub fn check_host_access(&mut self, access: &Access, rule: &'static str) {
        if let Some(stream) = self.rival(access, None) {
            let (verb, place) = (verb(access), access.span.place);
            self.violate(
                rule,
                format!("the host {verb} {place} that work on stream {stream} may still use"),
            );
        }
    }

    /// Reading device memory that nothing has ever written breaks MEM-4.
    pub fn expect_written(&mut self, span: &Span) {
        if self
            .memory
            .blocks
            .get(&span.block)
            .is_some_and(|block| !block.written)
        {
            self.violate(
                "MEM-4",
                "device memory is read before anything has written it",
            );
        }
    }

    /// Registers the accesses of the task that ends at `point`, and reports its races.
    pub(super) fn claim(&mut self, accesses: &mut [Access], point: Point) {
        let race = accesses
            .iter()
            .find_map(|it| Some((it, self.rival(it, Some(point.stream))?)));
        if let Some((access, other)) = race {
            let (stream, verb, place) = (point.stream, verb(access), access.span.place);
            let detail = format!(
                "stream {stream} {verb} {place} that stream {other} uses, with no wait between them"
            );
            self.violate("MEM-11", detail);
        }
        let checked_in = self.calls.total();
        for access in accesses {
            let span = access.span;
            let Some(block) = self.memory.blocks.get_mut(&span.block) else {
                continue;
            };
            block.users.all.insert(point.stream, point.count);
            if access.writes {
                block.users.writers.insert(point.stream, point.count);
                block.written = true;
            }
            if block.host_visible {
                let version = block.version;
                let fingerprint = block.fingerprint(span.offset, span.len);
                access.seal = fingerprint.map(|fingerprint| Seal {
                    fingerprint,
                    version,
                    checked_in,
                });
            }
        }
    }

    /// Ends the accesses of the confirmed task that ends at `point`.
    pub(super) fn release(&mut self, accesses: &[Access], point: Point) {
        for mut access in accesses.iter().copied() {
            self.check_seal(&mut access);
            let Some(block) = self.memory.blocks.get_mut(&access.span.block) else {
                continue;
            };
            for users in [&mut block.users.all, &mut block.users.writers] {
                if users.get(&point.stream) == Some(&point.count) {
                    users.remove(&point.stream);
                }
            }
        }
    }

    /// Reports a change that the host made to a task's memory since it was queued.
    pub(super) fn check_seal(&mut self, access: &mut Access) {
        let call = self.calls.total();
        let Some(seal) = access.seal.take_if(|seal| seal.checked_in != call) else {
            return;
        };
        let span = access.span;
        let block = self
            .memory
            .blocks
            .get(&span.block)
            .filter(|it| it.version == seal.version);
        match block.and_then(|block| block.fingerprint(span.offset, span.len)) {
            Some(now) if now != seal.fingerprint => {
                let detail = format!(
                    "the host changed {} that queued work {}",
                    span.place,
                    verb(access)
                );
                self.violate("MEM-11", detail);
            }
            Some(_) => {
                access.seal = Some(Seal {
                    checked_in: call,
                    ..seal
                })
            }
            None => {}
        }
    }

    /// A stream with a conflicting task that may not be over when `user`, or else the host, makes
    /// `access`.
    fn rival(&self, access: &Access, user: Option<Id>) -> Option<Id> {
        let users = &self.memory.blocks.get(&access.span.block)?.users;
        let candidates = if access.writes {
            &users.all
        } else {
            &users.writers
        };
        let mut others = candidates.iter().filter(|&(&id, _)| Some(id) != user);
        others.find_map(|(&id, &last)| {
            let other = &self.streams.get(&id)?.queue;
            let mut over = other.confirmed;
            if let Some(own) = user.and_then(|user| self.streams.get(&user)) {
                if own.queue.open_waits + other.open_waits > 0 {
                    return None;
                }
                over = over.max(own.queue.clock.of(id));
            }
            let tasks = (over + 1..=last)
                .rev()
                .filter_map(|number| other.task(number));
            let mut accesses = tasks.flat_map(|task| task.work.accesses());
            accesses.any(|it| it.conflicts_with(access)).then_some(id)
        })
    }
}

fn verb(access: &Access) -> &'static str {
    if access.writes { "writes" } else { "reads" }
}
