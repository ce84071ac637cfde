//! What can be chosen for a subscription.

use crate::driver::types::*;
use crate::product::Family;

/// The options of [`create_subscribe_config_with`](crate::Acl::create_subscribe_config_with).
///
/// All live subscriptions in a process must agree on `task_times` and `metrics`.
///
/// ```
/// use ascend_typestate::profiling::{AiCoreMetrics, SubscribeOptions};
///
/// let options = SubscribeOptions::new().metrics(AiCoreMetrics::PipeUtilization).capacity(1000);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct SubscribeOptions {
    pub(super) task_times: bool,
    pub(super) metrics: AiCoreMetrics,
    pub(super) capacity: usize,
}

impl SubscribeOptions {
    /// Task times, no metrics, and room for 65,536 unread records.
    pub const fn new() -> Self {
        Self {
            task_times: true,
            metrics: AiCoreMetrics::None,
            capacity: 1 << 16,
        }
    }

    /// Whether task times are collected. Without them, `metrics` must name something.
    #[doc(alias = "timeInfoSwitch")]
    pub const fn task_times(mut self, on: bool) -> Self {
        self.task_times = on;
        self
    }

    /// Which AI Core counters run. The vendor's records carry times only, whatever is chosen.
    pub const fn metrics(mut self, metrics: AiCoreMetrics) -> Self {
        self.metrics = metrics;
        self
    }

    /// How many unread records are kept. Any that arrive beyond that are
    /// [counted](super::Records::losses) and discarded.
    pub const fn capacity(mut self, records: usize) -> Self {
        self.capacity = records;
        self
    }

    /// The vendor's time switch and metrics.
    pub(super) fn settings(self) -> (i8, aclprofAicoreMetrics) {
        (self.task_times.into(), self.metrics as aclprofAicoreMetrics)
    }
}

impl Default for SubscribeOptions {
    fn default() -> Self {
        Self::new()
    }
}

/// A group of AI Core counters.
#[doc(alias = "aclprofAicoreMetrics")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u32)]
pub enum AiCoreMetrics {
    /// No counters.
    #[default]
    None = ACL_AICORE_NONE,
    /// The share of each sort of arithmetic.
    ArithmeticUtilization = ACL_AICORE_ARITHMETIC_UTILIZATION,
    /// The share of time in the compute and transfer units.
    PipeUtilization = ACL_AICORE_PIPE_UTILIZATION,
    /// Reads and writes of external memory.
    MemoryBandwidth = ACL_AICORE_MEMORY_BANDWIDTH,
    /// Reads and writes of the L0 buffers.
    L0Bandwidth = ACL_AICORE_L0B_AND_WIDTH,
    /// Conflicts in the instruction queues.
    ResourceConflictRatio = ACL_AICORE_RESOURCE_CONFLICT_RATIO,
    /// Reads and writes of the unified buffer.
    MemoryUb = ACL_AICORE_MEMORY_UB,
    /// L2 cache hits and misses. Atlas A2, A3 and 200I/500 A2 only.
    L2Cache = ACL_AICORE_L2_CACHE,
    /// The share of time that each unit executes. Atlas 200I/500 A2 only.
    PipeExecuteUtilization = ACL_AICORE_PIPE_EXECUTE_UTILIZATION,
    /// The amount of memory that each core accesses. Atlas A2 and A3 only.
    MemoryAccess = ACL_AICORE_MEMORY_ACCESS,
}

impl AiCoreMetrics {
    pub(super) fn exist_on(self, family: Family) -> bool {
        use Family::{Atlas200iA2, AtlasA2, AtlasA3};
        match self {
            Self::L2Cache => matches!(family, AtlasA2 | AtlasA3 | Atlas200iA2),
            Self::PipeExecuteUtilization => family == Atlas200iA2,
            Self::MemoryAccess => matches!(family, AtlasA2 | AtlasA3),
            _ => true,
        }
    }
}
