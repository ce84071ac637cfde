//! Profiling of the whole process.

use std::path::Path;

use crate::config::json::{Json, Node};
use crate::config::keywords::{
    CacheAccess, GraphEngineApi, HostResource, HostUsage, ProfilerMetrics, Sampler, TaskTime, Trace,
};

/// Records a profile from `init` to the end of the runtime, for the vendor's `msprof` to read.
///
/// Chips differ in what they can record, and `init` fails on an option that the chip lacks.
///
/// ```
/// use ascend_typestate::Config;
/// use ascend_typestate::config::{Profiler, ProfilerMetrics, Sampler, Trace};
///
/// let profiler = Profiler::new()
///     .output("profiles")
///     .metrics(ProfilerMetrics::Memory)
///     .record(Trace::AiCpu)
///     .sample(Sampler::DeviceMemory, 50);
/// let config = Config::builder().profiler(profiler).build()?;
/// assert!(config.to_json().contains(r#""aicpu": "on""#));
/// # Ok::<(), ascend_typestate::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Profiler {
    pub(super) node: Node,
}

impl Profiler {
    /// Records calls, task times and the chip's default metrics.
    pub fn new() -> Self {
        let node = Node::default().with("switch", Json::text("on"));
        Self { node }
    }

    /// Writes into `directory`, which the runtime makes if it is missing. The path may hold no
    /// control character and none of ``"'\%><&$;`|``.
    pub fn output(self, directory: impl AsRef<Path>) -> Self {
        self.set("output", Json::Path(directory.as_ref().to_owned()))
    }

    /// Limits the space that the profile takes, to 200 MB or more.
    pub fn storage_limit(self, megabytes: u32) -> Self {
        self.set("storage_limit", Json::Text(format!("{megabytes}MB")))
    }

    /// Switches a trace on.
    pub fn record(self, trace: Trace) -> Self {
        self.set(trace.word(), Json::text("on"))
    }

    /// Switches a trace off.
    pub fn omit(self, trace: Trace) -> Self {
        self.set(trace.word(), Json::text("off"))
    }

    /// How closely tasks are timed.
    pub fn task_time(self, level: TaskTime) -> Self {
        self.set("task_time", Json::text(level.word()))
    }

    /// How closely calls in the graph engine are timed.
    pub fn graph_engine_api(self, level: GraphEngineApi) -> Self {
        self.set("ge_api", Json::text(level.word()))
    }

    /// Which AI Core counters are read.
    pub fn metrics(self, metrics: ProfilerMetrics) -> Self {
        self.set("aic_metrics", Json::text(metrics.word()))
    }

    /// Reads these AI Core events in place of a named group: 1 to 10, and fewer on some chips.
    pub fn custom_metrics(self, events: impl IntoIterator<Item = u32>) -> Self {
        let events: Vec<_> = events
            .into_iter()
            .map(|event| format!("{event:#x}"))
            .collect();
        self.set(
            "aic_metrics",
            Json::Text(format!("Custom:{}", events.join(","))),
        )
    }

    /// Samples instructions once every 300 to 30,000 `cycles`.
    #[doc(alias = "instr_profiling", alias = "instr_profiling_freq")]
    pub fn instructions(self, cycles: u32) -> Self {
        self.set("instr_profiling", Json::text("on"))
            .set("instr_profiling_freq", Json::number(cycles))
    }

    /// Samples something at a rate within the range that the [`Sampler`] states.
    pub fn sample(self, sampler: Sampler, hertz: u32) -> Self {
        self.set(sampler.word(), Json::number(hertz))
    }

    /// Which accesses to the last-level cache are counted.
    pub fn cache_access(self, access: CacheAccess) -> Self {
        self.set("llc_profiling", Json::text(access.word()))
    }

    /// Follows this process's use of at least one host resource.
    pub fn host_resources(self, resources: impl IntoIterator<Item = HostResource>) -> Self {
        self.set(
            "host_sys",
            Json::joined(resources.into_iter().map(HostResource::word)),
        )
    }

    /// Follows every process's use of at least one host resource.
    pub fn host_usage(self, resources: impl IntoIterator<Item = HostUsage>) -> Self {
        self.set(
            "host_sys_usage",
            Json::joined(resources.into_iter().map(HostUsage::word)),
        )
    }

    /// Names the service flows whose memory traffic is sampled, in the vendor's notation.
    #[doc(alias = "sys_mem_serviceflow")]
    pub fn memory_service_flows(self, flows: impl Into<String>) -> Self {
        self.set("sys_mem_serviceflow", Json::text(flows))
    }

    /// Profiles only operators of these types, which take 256 bytes at most.
    #[doc(alias = "optype")]
    pub fn operator_types(self, types: impl IntoIterator<Item: Into<String>>) -> Self {
        self.set("optype", Json::joined(types))
    }

    fn set(self, key: &str, value: Json) -> Self {
        let node = self.node.with(key, value);
        Self { node }
    }
}

impl Default for Profiler {
    fn default() -> Self {
        Self::new()
    }
}
