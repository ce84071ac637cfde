//! Describing the host to simulate.

use super::Simulator;
use super::chip::Chip;
use crate::product::{Product, RunMode};

/// The most devices that the vendor's runtime addresses.
const MAX_DEVICES: u32 = 64;

/// The CANN release whose behaviour is simulated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Release {
    /// CANN 8.1. It lacks the newer functions, can be initialised only once, and accepts a queued
    /// copy of pageable memory without carrying it out.
    Cann8_1,
    /// CANN 9.x.
    Cann9,
}

/// Describes a [`Simulator`].
///
/// ```
/// use ascend_typestate::product::{Atlas200iA2, RunMode};
/// use ascend_typestate::sim::{Release, Simulator};
///
/// let sim = Simulator::builder()
///     .product::<Atlas200iA2>()
///     .devices(1)
///     .run_mode(RunMode::Device)
///     .release(Release::Cann8_1)
///     .build();
/// assert_eq!(sim.live_resources(), 0);
/// ```
#[derive(Clone, Debug)]
#[must_use = "call `build` to get the simulator"]
pub struct Builder {
    pub(super) chip: String,
    pub(super) devices: u32,
    pub(super) release: Release,
    pub(super) run_mode: RunMode,
    pub(super) seed: u64,
    pub(super) memory: usize,
    pub(super) profiler_backend: bool,
    pub(super) max_polls: u32,
    pub(super) print_violations: bool,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            chip: Chip::typical_name(None).to_owned(),
            devices: 2,
            release: Release::Cann9,
            run_mode: RunMode::Host,
            seed: 0,
            memory: 4 << 30,
            profiler_backend: true,
            max_polls: 3,
            print_violations: false,
        }
    }
}

impl Builder {
    /// A chip of product `P`. The default, also for `AnyProduct`, is an Atlas A2.
    pub fn product<P: Product>(self) -> Self {
        self.chip(Chip::typical_name(P::FAMILY))
    }

    /// The name that the runtime reports, up to its first NUL. It also selects the limits. A name
    /// that the crate does not know gets 512 streams and every feature.
    pub fn chip(self, name: impl Into<String>) -> Self {
        let chip = name.into();
        Self { chip, ..self }
    }

    /// How many devices the host has. The default is 2, and the runtime sees at most 64.
    pub fn devices(self, count: u32) -> Self {
        let devices = count.min(MAX_DEVICES);
        Self { devices, ..self }
    }

    /// The default is [`Release::Cann9`].
    pub fn release(self, release: Release) -> Self {
        Self { release, ..self }
    }

    /// The default is [`RunMode::Host`].
    pub fn run_mode(self, run_mode: RunMode) -> Self {
        Self { run_mode, ..self }
    }

    /// Chooses among the orders in which queued work may run. The same calls in the same order
    /// with the same seed give the same run. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The bytes of memory on each device, and of pinned memory for each. The default is 4 GiB.
    /// Only what is allocated takes up real memory.
    pub fn memory_per_device(self, memory: usize) -> Self {
        Self { memory, ..self }
    }

    /// With `false`, the profiler's back end is not installed: subscribing succeeds, and no
    /// record and no end of file ever arrive (PROF-21).
    pub fn profiler_backend(self, profiler_backend: bool) -> Self {
        Self {
            profiler_backend,
            ..self
        }
    }

    /// Queries of unfinished work answer "not ready" between 1 and this many times, by the seed,
    /// before one finishes the work. With 0 the first query finishes it. The default is 3.
    pub fn max_polls(self, max_polls: u32) -> Self {
        Self { max_polls, ..self }
    }

    /// Whether each violation is also written to standard error when it happens.
    pub fn print_violations(self, print_violations: bool) -> Self {
        Self {
            print_violations,
            ..self
        }
    }

    /// Starts the host.
    pub fn build(self) -> Simulator {
        Simulator::start(self)
    }
}
