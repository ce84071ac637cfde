//! The enumerated values, each with its spelling in `acl.json`. The builder writes these words and
//! the reader accepts them.

macro_rules! keywords {
    ($(
        $(#[$meta:meta])*
        $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:literal,)+ }
    )+) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {$(
            $(#[$variant_meta])*
            #[doc = ""]
            #[doc = concat!("Written `", $word, "`.")]
            $variant,
        )+}

        impl $name {
            #[allow(dead_code, reason = "a word that names a key has a row of its own in the schema")]
            pub(super) const WORDS: &[&str] = &[$($word),+];

            pub(super) const fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }
    )+};
}

keywords! {
    /// Whose failures the runtime's error message describes.
    #[doc(alias = "err_msg_mode")]
    ErrorScope {
        /// Those of the calling thread. The default.
        Thread = "0",
        /// Those of every thread, so one thread's error may carry another's message.
        Process = "1",
    }

    /// How events work inside a captured graph.
    #[doc(alias = "event_mode")]
    EventMode {
        /// In software.
        Software = "0",
        /// In hardware.
        Hardware = "1",
    }

    /// Which side of each operator is dumped.
    #[doc(alias = "dump_mode")]
    DumpMode {
        /// Its inputs.
        Input = "input",
        /// Its outputs. The default.
        Output = "output",
        /// Both.
        All = "all",
    }

    /// A figure that a statistics dump computes for each tensor.
    #[doc(alias = "dump_stats")]
    Statistic {
        /// The largest element.
        Max = "Max",
        /// The smallest element.
        Min = "Min",
        /// The mean.
        Mean = "Avg",
        /// How many elements are NaN.
        NanCount = "Nan",
        /// How many elements are negative infinity.
        NegativeInfinityCount = "Negative Inf",
        /// How many elements are positive infinity.
        PositiveInfinityCount = "Positive Inf",
        /// The Euclidean norm.
        L2Norm = "L2norm",
    }

    /// How much is dumped when an operator fails on an AI Core.
    #[doc(alias = "dump_scene")]
    ExceptionDetail {
        /// [`Brief`](Self::Brief) under its older name, which older releases know too.
        Lite = "lite_exception",
        /// The operator's inputs, outputs and workspace.
        Brief = "aic_err_brief_dump",
        /// Also shapes, data types, formats and attributes.
        Normal = "aic_err_norm_dump",
        /// The brief dump and the core's memory, registers and call stack. Atlas A2 and A3 only.
        /// **The runtime ends the process afterwards.**
        Detailed = "aic_err_detail_dump",
    }

    /// Debugging output of Ascend C kernels.
    #[doc(alias = "dump_kernel_data")]
    KernelData {
        /// Every kind.
        All = "all",
        /// From `printf`.
        Printf = "printf",
        /// From `DumpTensor`.
        Tensor = "tensor",
        /// From failed assertions.
        Assert = "assert",
        /// From `PrintTimeStamp`.
        Timestamp = "timestamp",
    }

    /// Something that the profiler either records or does not.
    Trace {
        /// Calls to AscendCL. On by default.
        AscendCl = "ascendcl",
        /// Calls to the runtime below AscendCL. On by default.
        RuntimeApi = "runtime_api",
        /// Operators on the AI CPU.
        AiCpu = "aicpu",
        /// The L2 cache.
        L2Cache = "l2",
        /// Collective communication.
        Communication = "hccl",
        /// The program's own marks and ranges.
        UserMarks = "msproftx",
        /// The memory that operators take.
        TaskMemory = "task_memory",
        /// The task scheduler's firmware.
        TaskScheduler = "task_tsfw",
    }

    /// How closely the profiler times tasks. Higher levels record more and cost more.
    #[doc(alias = "task_time")]
    TaskTime {
        /// Not at all.
        Off = "off",
        /// At the usual level. The default.
        On = "on",
        /// Level 0.
        Level0 = "l0",
        /// Level 1.
        Level1 = "l1",
        /// Level 2.
        Level2 = "l2",
        /// Level 3, which only some chips have.
        Level3 = "l3",
    }

    /// How closely the profiler times calls in the graph engine.
    #[doc(alias = "ge_api")]
    GraphEngineApi {
        /// Not at all. The default.
        Off = "off",
        /// Level 0.
        Level0 = "l0",
        /// Level 1.
        Level1 = "l1",
    }

    /// The group of AI Core counters that the profiler reads. No chip has them all.
    #[doc(alias = "aic_metrics")]
    ProfilerMetrics {
        /// The share of each kind of arithmetic.
        ArithmeticUtilization = "ArithmeticUtilization",
        /// The time in each compute and transfer unit. The default on most chips.
        PipeUtilization = "PipeUtilization",
        /// The form of pipe utilization that is the default on the Atlas 200I/500 A2.
        PipelineExecuteUtilization = "PipelineExecuteUtilization",
        /// A further form of pipe utilization.
        PipeUtilizationExct = "PipeUtilizationExct",
        /// Cycles in which a pipe stalls.
        PipeStallCycle = "PipeStallCycle",
        /// The share of scalar work.
        ScalarRatio = "ScalarRatio",
        /// Memory bandwidth.
        Memory = "Memory",
        /// Bandwidth of the L0 buffers.
        MemoryL0 = "MemoryL0",
        /// Bandwidth of the unified buffer.
        MemoryUb = "MemoryUB",
        /// The amount of memory accessed.
        MemoryAccess = "MemoryAccess",
        /// Hits and misses in the L2 cache.
        L2Cache = "L2Cache",
        /// The share of time lost to conflicts.
        ResourceConflictRatio = "ResourceConflictRatio",
    }

    /// Which accesses to the last-level cache the profiler counts.
    #[doc(alias = "llc_profiling")]
    CacheAccess {
        /// Reads.
        Read = "read",
        /// Writes.
        Write = "write",
    }

    /// Something on the host that the profiler follows for this process.
    #[doc(alias = "host_sys")]
    HostResource {
        /// Processor time.
        Cpu = "cpu",
        /// Memory.
        Memory = "mem",
        /// Disk traffic.
        Disk = "disk",
        /// Network traffic.
        Network = "network",
        /// Calls to the operating system.
        SystemCalls = "osrt",
        /// NUMA nodes.
        Numa = "numa",
    }

    /// Something on the host that the profiler follows for all processes.
    #[doc(alias = "host_sys_usage")]
    HostUsage {
        /// Processor time.
        Cpu = "cpu",
        /// Memory.
        Memory = "mem",
    }

    /// Something that the profiler samples at a rate.
    Sampler {
        /// The device's memory and caches, at 1 to 100 Hz, or up to 10,000 on some chips.
        DeviceMemory = "sys_hardware_mem_freq",
        /// The device's network interfaces, at 1 to 100 Hz.
        Io = "sys_io_sampling_freq",
        /// The links to the host and to other devices, at 1 to 50 Hz.
        Interconnect = "sys_interconnection_freq",
        /// The device's processors, at 1 to 50 Hz.
        DeviceCpu = "sys_cpu_freq",
        /// The image and video units, at 1 to 100 Hz.
        Media = "dvpp_freq",
        /// Power management, at 1 to 100 Hz.
        LowPower = "sys_lp_freq",
        /// The [`HostUsage`] figures, at 1 to 50 Hz.
        HostUsage = "host_sys_usage_freq",
    }
}
