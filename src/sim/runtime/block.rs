//! One allocation: its real bytes, and the address that the program sees.

use std::alloc::{self, Layout};
use std::fmt;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::sim::work::Users;

/// Device addresses start here, where no 64-bit host maps anything. A host that dereferences one
/// crashes as it would on hardware, and none is reused, so a stale one is always recognised.
const DEVICE_ADDRESSES: usize = 0x00E0 << 48;

/// Allocations have the alignment that the vendor promises and never more (MEM-5).
const PROMISED_ALIGNMENT: usize = 64;
const ON_CHIP_PINNED_ALIGNMENT: usize = 16;
const STRIDE: usize = 2 * PROMISED_ALIGNMENT;

/// What fresh memory holds (MEM-4), and memory whose device has closed (MEM-2).
const FRESH: u8 = 0xA5;
const DEAD: u8 = 0xDD;

/// A fingerprint reads all words up to this many, and an even sample of more.
const MAX_FINGERPRINT_WORDS: usize = 1 << 17;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Device,
    Pinned,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Device => "device memory",
            Self::Pinned => "pinned memory",
        })
    }
}

pub struct Block {
    allocation: NonNull<u8>,
    layout: Layout,
    /// Where the `len` usable bytes start in the allocation.
    lead: usize,
    pub address: *mut u8,
    pub len: usize,
    pub place: Place,
    pub device: usize,
    /// The host can read and write it without a call.
    pub host_visible: bool,
    /// Something has written it, or is queued to.
    pub written: bool,
    /// Changes whenever the simulator writes it.
    pub version: u64,
    /// Its device has closed.
    pub dead: bool,
    pub users: Users,
}

// SAFETY: a block owns its allocation, and `address` is only handed out or compared.
unsafe impl Send for Block {}

impl Block {
    /// `None` if the real host has no room.
    pub(super) fn new(len: usize, place: Place, device: usize, on_chip: bool) -> Option<Self> {
        static NEXT_DEVICE_ADDRESS: AtomicUsize = AtomicUsize::new(DEVICE_ADDRESSES);
        let lead = match place {
            Place::Pinned if on_chip => ON_CHIP_PINNED_ALIGNMENT,
            _ => PROMISED_ALIGNMENT,
        };
        let layout = Layout::from_size_align(len.checked_add(lead)?, STRIDE).ok()?;
        // SAFETY: the size is at least `lead`, which is not zero.
        let allocation = NonNull::new(unsafe { alloc::alloc(layout) })?;
        // SAFETY: the allocation has `layout.size()` bytes.
        unsafe { allocation.write_bytes(FRESH, layout.size()) };
        let host_visible = on_chip || place == Place::Pinned;
        let start = if host_visible {
            allocation.as_ptr()
        } else {
            let room = layout.pad_to_align().size();
            std::ptr::without_provenance_mut(NEXT_DEVICE_ADDRESS.fetch_add(room, Ordering::Relaxed))
        };
        Some(Self {
            allocation,
            layout,
            lead,
            address: start.wrapping_add(lead),
            len,
            place,
            device,
            host_visible,
            written: host_visible,
            version: 0,
            dead: false,
            users: Users::default(),
        })
    }

    pub(super) fn is_device_address(address: usize) -> bool {
        address >> 52 == DEVICE_ADDRESSES >> 52
    }

    /// The real bytes of a range, if the block has them.
    pub fn bytes(&self, offset: usize, len: usize) -> Option<*mut u8> {
        let inside = offset.checked_add(len)? <= self.len;
        inside.then(|| self.allocation.as_ptr().wrapping_add(self.lead + offset))
    }

    /// A hash of a range, to notice that the host has changed it.
    pub fn fingerprint(&self, offset: usize, len: usize) -> Option<u64> {
        let start = self.bytes(offset, len)?;
        let mix =
            |hash: u64, word: u64| (hash.rotate_left(5) ^ word).wrapping_mul(0x517C_C1B7_2722_0A95);
        let words = len / 8;
        let step = words.div_ceil(MAX_FINGERPRINT_WORDS).max(1);
        let (mut hash, mut word) = (0, 0);
        while word < words {
            // SAFETY: the word is inside the range, which `bytes` has checked. All is initialised.
            hash = mix(hash, unsafe {
                start.add(word * 8).cast::<u64>().read_unaligned()
            });
            word += step;
        }
        for at in words * 8..len {
            // SAFETY: as above, for the bytes after the last whole word.
            hash = mix(hash, unsafe { start.add(at).read() }.into());
        }
        Some(hash)
    }

    pub(super) fn kill(&mut self) {
        self.dead = true;
        self.version += 1;
        // SAFETY: the allocation has that many bytes, and its device took them along (MEM-2).
        unsafe { self.allocation.write_bytes(DEAD, self.layout.size()) };
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { alloc::dealloc(self.allocation.as_ptr(), self.layout) };
    }
}
