//! Calling a loaded library without a forwarding method in between, expanded from the table.

use super::Driver;
use super::types::*;

/// A driver, for calls on the queueing path. It has the same methods and gives the same results.
///
/// A trait method takes `self` first, so forwarding it to a C function moves every argument. That
/// would be a sixth of the cost of queueing a copy.
#[derive(Clone, Copy)]
pub enum Dispatch<'a> {
    Direct(&'a Pointers),
    Through(&'a dyn Driver),
}

impl<'a> Dispatch<'a> {
    pub(crate) fn new(driver: &'a dyn Driver) -> Self {
        driver
            .pointers()
            .map_or(Self::Through(driver), Self::Direct)
    }
}

macro_rules! dispatch {
    ($($library:ident $since:literal fn $name:ident($($arg:ident: $ty:ty),*) -> $ret:ty;)*) => {
        /// A library's functions. The ABI is `C-unwind` because the libraries are C++ and do not
        /// catch all that they throw.
        #[allow(non_snake_case)]
        pub struct Pointers {
            $(pub(super) $name: unsafe extern "C-unwind" fn($($ty),*) -> $ret,)*
        }

        #[allow(non_snake_case, dead_code, reason = "the table has more than the queueing path uses")]
        impl Dispatch<'_> {$(
            #[inline(always)]
            pub(crate) unsafe fn $name(self, $($arg: $ty),*) -> $ret {
                // SAFETY: the caller owes this method what a C caller owes the function.
                unsafe {
                    match self {
                        Self::Direct(pointers) => (pointers.$name)($($arg),*),
                        Self::Through(driver) => driver.$name($($arg),*),
                    }
                }
            }
        )*}
    };
}

crate::__with_acl_functions!(dispatch);
