//! The kinds of task, and what running one does.

use super::{Access, Mark, Point};
use crate::driver::codes;
use crate::driver::types::aclError;
use crate::sim::host::{Id, Outcome, Refusal, State};
use crate::sim::model::Run;

/// The simulated cost of a task, and of the bytes that it moves. Neither models real hardware.
const NANOS_PER_TASK: u64 = 1000;
const BYTES_PER_NANO: u64 = 16;

pub(super) struct Task {
    pub work: Work,
    /// The code that it was chosen to fail with.
    pub failure: Option<aclError>,
}

pub enum Work {
    /// From the first range to the second.
    Copy([Access; 2]),
    Fill([Access; 1], u8),
    Run(Box<Run>),
    Record(Id),
    Reset,
    Wait(Awaited),
}

pub enum Awaited {
    Record(Mark),
    /// The event has not been recorded yet.
    NextRecord,
    /// The record was discarded by an abort (STR-12).
    Lost,
}

impl Work {
    pub(super) fn accesses(&self) -> &[Access] {
        match self {
            Self::Copy(accesses) => accesses,
            Self::Fill(accesses, _) => accesses,
            Self::Run(run) => &run.accesses,
            _ => &[],
        }
    }

    pub(super) fn accesses_mut(&mut self) -> &mut [Access] {
        match self {
            Self::Copy(accesses) => accesses,
            Self::Fill(accesses, _) => accesses,
            Self::Run(run) => &mut run.accesses,
            _ => &mut [],
        }
    }

    /// Whether it does something that can go wrong on the device.
    pub(super) fn can_fail(&self) -> bool {
        matches!(self, Self::Copy(_) | Self::Fill(..) | Self::Run(_))
    }
}

impl State {
    /// Carries out any task but a model's run, which must not happen under the lock.
    pub(super) fn perform(&mut self, work: &Work, point: Point, device: usize) -> Outcome {
        let bytes = work
            .accesses()
            .first()
            .map_or(0, |access| access.span.len as u64);
        let now = self.spend(device, NANOS_PER_TASK + bytes / BYTES_PER_NANO);
        let done = match work {
            Work::Copy([from, to]) => self.transfer(&to.span, &from.span),
            Work::Fill([to], byte) => self.fill(&to.span, *byte),
            Work::Record(event) => {
                if let Some(event) = self.events.get_mut(event) {
                    event.stamp(point, now);
                }
                Some(())
            }
            Work::Run(_) | Work::Reset | Work::Wait(_) => Some(()),
        };
        done.ok_or_else(|| {
            Refusal::new(
                codes::RT_SYS_DMA,
                "a task touched memory that had been freed",
            )
        })
    }

    /// Advances a device's clock, and gives the time before.
    pub fn spend(&mut self, device: usize, nanos: u64) -> u64 {
        self.devices.get_mut(device).map_or(0, |device| {
            let before = device.clock;
            device.clock = before.saturating_add(nanos);
            before
        })
    }
}
