//! The `Driver` trait and the `Function` enum, expanded from the table.

use std::any::Any;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::dispatch::Pointers;
use super::types::*;

/// Where the safe layer keeps what it must remember for as long as the runtime exists.
pub type HostSlot = OnceLock<Arc<dyn Any + Send + Sync>>;

/// The vendor's library that holds a function in the split layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Library {
    /// `libacl_rt.so`, or `libascendcl.so` in the single layout.
    Runtime,
    /// `libacl_mdl.so`, or `libascendcl.so` in the single layout.
    Model,
    /// `libmsprofiler.so`.
    Profiler,
}

macro_rules! declare {
    ($($library:ident $since:literal fn $name:ident($($arg:ident: $ty:ty),*) -> $ret:ty;)*) => {
        /// One AscendCL runtime: the vendor's libraries or a simulated host.
        ///
        /// # Safety
        ///
        /// Each method named after a C function must behave as the vendor documents that
        /// function, and its caller owes it what a C caller would.
        #[allow(non_snake_case, clippy::missing_safety_doc)]
        pub unsafe trait Driver: Send + Sync {
            /// Why `function` cannot be called, if it cannot. Calling it anyway has no effect,
            /// and returns [`ABSENT`](super::codes::ABSENT), null or zero.
            fn absence(&self, function: Function) -> Option<String>;

            /// The files that were loaded.
            fn libraries(&self) -> &[PathBuf];

            /// The same slot for every `Driver` value that reaches this runtime.
            fn host_slot(&self) -> &HostSlot;

            /// The C functions themselves, if the methods below only forward to them.
            fn pointers(&self) -> Option<&Pointers> {
                None
            }

            $(
                #[doc = concat!("`", stringify!($name), "`.")]
                unsafe fn $name(&self, $($arg: $ty),*) -> $ret;
            )*
        }

        /// A C function of the table.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Function {
            $(#[doc = concat!("`", stringify!($name), "`.")] $name,)*
        }

        impl Function {
            /// Every function, in the table's order.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The C name.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)*
                }
            }

            /// The library that exports it.
            pub const fn library(self) -> Library {
                match self {
                    $(Self::$name => Library::$library,)*
                }
            }

            /// The first CANN release known to have it, as major and minor digit: 80 is 8.0.
            pub const fn since(self) -> u8 {
                match self {
                    $(Self::$name => $since,)*
                }
            }
        }
    };
}

crate::__with_acl_functions!(declare);
