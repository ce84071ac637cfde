//! Compares this crate's declarations with the vendor's headers. A difference is a compile error.
//!
//! Constants and error codes are compared where they are declared, so that none can be left out.

use std::ffi::CStr;
use std::mem::offset_of;

use static_assertions::{assert_eq_align, assert_eq_size};

use super::{codes, types};

#[allow(
    warnings,
    clippy::all,
    clippy::undocumented_unsafe_blocks,
    missing_docs
)]
pub(super) mod header {
    include!(concat!(env!("OUT_DIR"), "/headers.rs"));
}

include!(concat!(env!("OUT_DIR"), "/if_declared.rs"));
pub(super) use if_declared;

/// Compares the integers of these names in the caller's module. C gives them several types.
macro_rules! same_values {
    ($($name:ident)*) => {$(
        $crate::driver::abi::if_declared! {
            $name,
            const _: () = assert!(
                $name as i128 == $crate::driver::abi::header::$name as i128,
                concat!(stringify!($name), " has another value in the vendor's headers"),
            );
        }
    )*};
}
pub(super) use same_values;

const _: () = assert!(
    codes::SUCCESS == header::ACL_SUCCESS,
    "ACL_SUCCESS has another value in the vendor's headers"
);

macro_rules! same_texts {
    ($($name:ident)*) => {$(
        const _: () = assert!(
            same_text(types::$name, header::$name),
            concat!(stringify!($name), " has another value in the vendor's headers"),
        );
    )*};
}

same_texts!(ACL_DYNAMIC_TENSOR_NAME ACL_DYNAMIC_AIPP_NAME);

const fn same_text(ours: &str, theirs: &CStr) -> bool {
    let (mut ours, mut theirs) = (ours.as_bytes(), theirs.to_bytes());
    while let ([a, our_rest @ ..], [b, their_rest @ ..]) = (ours, theirs) {
        if *a != *b {
            return false;
        }
        (ours, theirs) = (our_rest, their_rest);
    }
    ours.is_empty() && theirs.is_empty()
}

macro_rules! same_layout {
    ($name:ident: $($field:ident)*) => {
        assert_eq_size!(types::$name, header::$name);
        assert_eq_align!(types::$name, header::$name);
        // The same fields, with the same types.
        const _: fn(header::$name) -> types::$name =
            |header::$name { $($field),* }| types::$name { $($field),* };
        $(const _: () = assert!(
            offset_of!(types::$name, $field) == offset_of!(header::$name, $field),
            concat!(stringify!($name.$field), " is elsewhere in the vendor's headers"),
        );)*
    };
}

same_layout!(aclmdlIODims: name dimCount dims);
same_layout!(aclmdlBatch: batchCount batch);

mod signatures {
    // The table is read with our integer types and the headers' structs.
    use super::header::{
        self, aclDataBuffer, aclmdlBatch, aclmdlDataset, aclmdlDesc, aclmdlIODims,
        aclprofSubscribeConfig,
    };
    use super::types::*;

    macro_rules! same_signatures {
        ($($library:ident $since:literal fn $name:ident($($arg:ident: $ty:ty),*) -> $ret:ty;)*) => {
            $(if_declared! {
                $name,
                const _: unsafe extern "C" fn($($ty),*) -> $ret = header::$name;
            })*
        };
    }

    crate::__with_acl_functions!(same_signatures);
}
