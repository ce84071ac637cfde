//! The classes of error that a program can act on, and the vendor's codes that fall in each.

use crate::driver::codes::*;

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No CANN installation was found.
    NotInstalled,
    /// An installation was found and cannot be used.
    BrokenInstallation,
    /// The chip or the installed release lacks what the call needs.
    Unsupported,
    /// AscendCL is already initialized in this process.
    AlreadyInitialized,
    /// The configuration is wrong, or does not suit this machine.
    InvalidConfig,
    /// The chip is not the product that the program named.
    WrongProduct,
    /// There is no such device.
    NoSuchDevice,
    /// An argument is outside what the call allows.
    InvalidArgument,
    /// The two sides of a copy have different lengths.
    LengthMismatch,
    /// A buffer, event or model belongs to another context, device or runtime.
    WrongOwner,
    /// Something still depends on what was to be torn down.
    StillInUse,
    /// Device or host memory has run out.
    OutOfMemory,
    /// The device has no stream left.
    StreamsExhausted,
    /// The device has no event left.
    EventsExhausted,
    /// The work has not finished yet, or did not finish in the time allowed.
    Timeout,
    /// The work was aborted.
    Aborted,
    /// Queued work failed. What it was to write is unreliable; the device is still usable.
    TaskFailed,
    /// The device is unusable until it is reset.
    DeviceFault,
    /// The process has forked, and this is the child.
    Forked,
    /// The model cannot be read or loaded.
    InvalidModel,
    /// The buffers do not match the model's tensors.
    TensorMismatch,
    /// Another live subscription has different options.
    SubscriptionConflict,
    /// Profiling is already on, which rules out a subscription.
    ProfilingActive,
    /// The operating system refused a file, a pipe or a thread.
    Io,
    /// Any other failure. A later release may give some of these a kind of their own.
    Other,
}

impl ErrorKind {
    pub(super) fn of_code(code: i32) -> Self {
        match code {
            COMPILING_STUB_MODE => Self::BrokenInstallation,
            API_NOT_SUPPORT | FEATURE_UNSUPPORTED | RT_FEATURE_NOT_SUPPORT => Self::Unsupported,
            REPEAT_INITIALIZE => Self::AlreadyInitialized,
            PARSE_FILE | INVALID_DUMP_CONFIG | INVALID_PROFILING_CONFIG => Self::InvalidConfig,
            INVALID_DEVICE | RT_INVALID_DEVICEID | RT_NO_DEVICE => Self::NoSuchDevice,
            INVALID_PARAM | RT_PARAM_INVALID | GE_PARAM_INVALID => Self::InvalidArgument,
            BAD_ALLOC | RT_MEMORY_ALLOCATION | RT_DEVICE_OOM | GE_MEMORY_ALLOCATION => {
                Self::OutOfMemory
            }
            RT_NO_STREAM_RESOURCE => Self::StreamsExhausted,
            RT_NO_EVENT_RESOURCE => Self::EventsExhausted,
            RT_WAIT_TIMEOUT | RT_STREAM_SYNC_TIMEOUT | RT_EVENT_SYNC_TIMEOUT => Self::Timeout,
            RT_STREAM_ABORT => Self::Aborted,
            RT_TASK_TIMEOUT
            | RT_TS_ERROR
            | RT_MODEL_EXECUTE
            | RT_SYS_DMA..=RT_AICPU_EXCEPTION
            | RT_VECTOR_CORE_TIMEOUT..=RT_VECTOR_CORE_TRAP_EXCEPTION
            | RT_AICORE_TRAP_READ_OVERFLOW..=RT_VECTOR_CORE_TRAP_WRITE_OVERFLOW
            | RT_FFTS_PLUS_TIMEOUT..=RT_FFTS_PLUS_TRAP_EXCEPTION => Self::TaskFailed,
            RT_DEVICE_TASK_ABORT | RT_LOST_HEARTBEAT | RT_DEVICE_MEM_ERROR..=RT_LINK_ERROR => {
                Self::DeviceFault
            }
            DESERIALIZE_MODEL..=MODEL_MISSING_ATTR
            | GE_EXEC_MODEL_PATH_INVALID
            | GE_EXEC_MODEL_DATA_SIZE_INVALID
            | GE_LOAD_MODEL => Self::InvalidModel,
            PROF_ALREADY_RUN | PROF_API_CONFLICT => Self::ProfilingActive,
            _ => Self::Other,
        }
    }

    /// What to do about any error of this kind.
    pub(super) fn advice(self) -> Option<&'static str> {
        Some(match self {
            Self::AlreadyInitialized => {
                "share the first `Runtime`, or call `adopt` if another library initialized \
                 AscendCL; this configuration was not applied"
            }
            Self::WrongProduct => "name the product that is installed, or `AnyProduct`",
            Self::OutOfMemory => "drop buffers or models, or see `memory_info` for what is free",
            Self::DeviceFault => {
                "drop everything on the device, call `force_reset` or `reset`, and set it again; \
                 if a model was running, restart the process"
            }
            Self::Forked => "fork before `Acl::load`, or start a new program in the child",
            Self::ProfilingActive => {
                "switch off the profiler in acl.json, in the environment and in other libraries"
            }
            _ => return None,
        })
    }
}
