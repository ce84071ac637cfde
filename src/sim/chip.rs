//! What differs from chip to chip.

use std::ffi::CString;

use crate::product::{Family, RunMode};

/// The limits and features of the simulated chip.
pub(super) struct Chip {
    pub name: CString,
    /// `None` for a chip that the crate does not know. It has low limits and every feature.
    pub family: Option<Family>,
    pub max_streams: usize,
    pub streams_per_context: usize,
    pub max_events: usize,
    pub tasks_per_stream: usize,
    /// What `aclrtMalloc` adds after rounding a size up to 32.
    padding: usize,
}

impl Chip {
    /// A chip of `family`, or an Atlas A2 if any will do.
    pub fn typical_name(family: Option<Family>) -> &'static str {
        match family {
            Some(Family::Ascend950) => "Ascend950PR_9599",
            Some(Family::AtlasA3) => "Ascend910_9391",
            Some(Family::AtlasA2) | None => "Ascend910B1",
            Some(Family::Atlas200iA2) => "Ascend310B1",
            Some(Family::AtlasInference) => "Ascend310P3",
            Some(Family::AtlasTraining) => "Ascend910A",
            Some(Family::Atlas200) => "Ascend310",
        }
    }

    pub fn new(name: &str, mode: RunMode) -> Self {
        let name = name.split('\0').next().unwrap_or_default();
        let family = Family::of_chip(name);
        let (max_events, tasks_per_stream) = match family {
            Some(Family::Ascend950) => (65536, 2014),
            Some(Family::AtlasA3 | Family::AtlasA2) => (65536, 2013),
            Some(Family::Atlas200iA2) => (65536, 2010),
            Some(Family::AtlasInference) => (1023, 2042),
            Some(Family::AtlasTraining) => (65535, 2042),
            Some(Family::Atlas200) => (1023, 65500),
            None => (1023, 2010),
        };
        Self {
            name: CString::new(name).unwrap_or_default(),
            family,
            max_streams: family.map_or(512, Family::max_streams),
            streams_per_context: match (family, mode) {
                (Some(Family::Atlas200), _) | (Some(Family::AtlasInference), RunMode::Host) => 2,
                _ => 1,
            },
            max_events,
            tasks_per_stream,
            padding: if family == Some(Family::Ascend950) {
                0
            } else {
                32
            },
        }
    }

    /// Whether the chip is known not to have a feature.
    pub fn lacks(&self, feature: fn(Family) -> bool) -> bool {
        self.family.is_some_and(|family| !feature(family))
    }

    /// The bytes that `aclrtMalloc` reserves for `size`, all of which a kernel may touch (MEM-6).
    pub fn padded(&self, size: usize) -> Option<usize> {
        size.checked_next_multiple_of(32)?.checked_add(self.padding)
    }
}
