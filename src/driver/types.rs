//! The C types and constants, under their C names. Enums are received as integers, because newer
//! releases add values.
#![allow(non_camel_case_types, non_snake_case, missing_docs)]

use std::ffi::{c_int, c_uint};

pub use std::ffi::{c_char, c_void};

pub type aclError = c_int;
pub type aclrtContext = *mut c_void;
pub type aclrtStream = *mut c_void;
pub type aclrtEvent = *mut c_void;

pub type aclDataType = c_int;
pub type aclprofAicoreMetrics = c_uint;
pub type aclrtEventRecordedStatus = c_uint;
pub type aclrtEventWaitStatus = c_uint;
pub type aclrtLastErrLevel = c_uint;
pub type aclrtMemAttr = c_uint;
pub type aclrtMemMallocPolicy = c_uint;
pub type aclrtMemcpyKind = c_uint;
pub type aclrtRunMode = c_uint;
pub type aclrtStreamStatus = c_uint;

#[repr(C)]
pub struct aclDataBuffer([u8; 0]);
#[repr(C)]
pub struct aclmdlDataset([u8; 0]);
#[repr(C)]
pub struct aclmdlDesc([u8; 0]);
#[repr(C)]
pub struct aclprofSubscribeConfig([u8; 0]);

#[repr(C)]
pub struct aclmdlIODims {
    pub name: [c_char; ACL_MAX_TENSOR_NAME_LEN],
    pub dimCount: usize,
    pub dims: [i64; ACL_MAX_DIM_CNT],
}

#[repr(C)]
pub struct aclmdlBatch {
    pub batchCount: usize,
    pub batch: [u64; ACL_MAX_BATCH_NUM],
}

pub const ACL_DYNAMIC_TENSOR_NAME: &str = "ascend_mbatch_shape_data";
pub const ACL_DYNAMIC_AIPP_NAME: &str = "ascend_dynamic_aipp_data";

macro_rules! constants {
    ($($ty:ty { $($name:ident = $value:literal,)* })*) => {
        $($(pub const $name: $ty = $value;)*)*

        #[cfg(feature = "verify-abi")]
        super::abi::same_values!($($($name)*)*);
    };
}

constants! {
    usize {
        ACL_MAX_DIM_CNT = 128,
        ACL_MAX_TENSOR_NAME_LEN = 128,
        ACL_MAX_BATCH_NUM = 128,
    }
    u32 {
        ACL_EVENT_SYNC = 0x1,
        ACL_EVENT_CAPTURE_STREAM_PROGRESS = 0x2,
        ACL_EVENT_TIME_LINE = 0x8,
        ACL_STREAM_FAST_LAUNCH = 0x1,
        ACL_STREAM_FAST_SYNC = 0x2,
        ACL_STREAM_PERSISTENT = 0x4,
        ACL_STREAM_HUGE = 0x8,
        ACL_STREAM_CPU_SCHEDULE = 0x10,
        ACL_STREAM_DEVICE_USE_ONLY = 0x20,
    }
    aclDataType {
        ACL_DT_UNDEFINED = -1,
        ACL_FLOAT = 0,
        ACL_FLOAT16 = 1,
        ACL_INT8 = 2,
        ACL_INT32 = 3,
        ACL_UINT8 = 4,
        ACL_INT16 = 6,
        ACL_UINT16 = 7,
        ACL_UINT32 = 8,
        ACL_INT64 = 9,
        ACL_UINT64 = 10,
        ACL_DOUBLE = 11,
        ACL_BOOL = 12,
        ACL_BF16 = 27,
    }
    aclprofAicoreMetrics {
        ACL_AICORE_ARITHMETIC_UTILIZATION = 0,
        ACL_AICORE_PIPE_UTILIZATION = 1,
        ACL_AICORE_MEMORY_BANDWIDTH = 2,
        ACL_AICORE_L0B_AND_WIDTH = 3,
        ACL_AICORE_RESOURCE_CONFLICT_RATIO = 4,
        ACL_AICORE_MEMORY_UB = 5,
        ACL_AICORE_L2_CACHE = 6,
        ACL_AICORE_PIPE_EXECUTE_UTILIZATION = 7,
        ACL_AICORE_MEMORY_ACCESS = 8,
        ACL_AICORE_NONE = 0xFF,
    }
    aclrtEventRecordedStatus {
        ACL_EVENT_RECORDED_STATUS_NOT_READY = 0,
        ACL_EVENT_RECORDED_STATUS_COMPLETE = 1,
    }
    aclrtEventWaitStatus {
        ACL_EVENT_WAIT_STATUS_COMPLETE = 0,
        ACL_EVENT_WAIT_STATUS_NOT_READY = 1,
    }
    aclrtLastErrLevel {
        ACL_RT_THREAD_LEVEL = 0,
    }
    aclrtMemAttr {
        ACL_DDR_MEM = 0,
        ACL_HBM_MEM = 1,
    }
    aclrtMemMallocPolicy {
        ACL_MEM_MALLOC_HUGE_FIRST = 0,
        ACL_MEM_MALLOC_HUGE_ONLY = 1,
        ACL_MEM_MALLOC_NORMAL_ONLY = 2,
    }
    aclrtMemcpyKind {
        ACL_MEMCPY_HOST_TO_HOST = 0,
        ACL_MEMCPY_HOST_TO_DEVICE = 1,
        ACL_MEMCPY_DEVICE_TO_HOST = 2,
        ACL_MEMCPY_DEVICE_TO_DEVICE = 3,
    }
    aclrtRunMode {
        ACL_DEVICE = 0,
        ACL_HOST = 1,
    }
    aclrtStreamStatus {
        ACL_STREAM_STATUS_COMPLETE = 0,
        ACL_STREAM_STATUS_NOT_READY = 1,
    }
}
