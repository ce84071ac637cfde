//! Handles, and maps keyed by them.

use std::collections::HashMap;
use std::fmt;
use std::hash::{BuildHasherDefault, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering};

/// A handle as C sees it. None is ever reused, in any simulator, so a stale or foreign handle is
/// always recognised, where the vendor's runtime may hit somebody else's object (OBS-6).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(usize);

impl Id {
    pub fn fresh() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0x10_0000);
        Self(NEXT.fetch_add(0x10, Ordering::Relaxed))
    }

    pub fn of<T>(handle: *const T) -> Self {
        Self(handle.addr())
    }

    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    pub fn address(self) -> usize {
        self.0
    }

    pub fn handle<T>(self) -> *mut T {
        std::ptr::without_provenance_mut(self.0)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

/// A map whose keys the simulator chose itself, so that one multiplication is hash enough.
pub type NumberMap<K, V> = HashMap<K, V, BuildHasherDefault<NumberHasher>>;
pub type IdMap<V> = NumberMap<Id, V>;

#[derive(Default)]
pub struct NumberHasher(u64);

impl Hasher for NumberHasher {
    fn write(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.write_u64(byte.into());
        }
    }

    fn write_u64(&mut self, number: u64) {
        self.0 = (self.0 ^ number).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    }

    fn write_usize(&mut self, number: usize) {
        self.write_u64(number as u64);
    }

    fn finish(&self) -> u64 {
        self.0.rotate_left(26)
    }
}
