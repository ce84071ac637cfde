//! What the dumps have in common.

use std::ops::RangeInclusive;
use std::path::Path;

use crate::config::json::{Json, Node};
use crate::config::keywords::KernelData;

/// The `dump` object under construction. Other crates cannot name it.
#[derive(Clone, Debug, Default)]
pub struct Section {
    pub(super) node: Node,
}

/// The supertrait through which a builder reads a [`Dump`](super::Dump).
pub trait IntoSection {
    fn into_section(self) -> Section;
}

impl Section {
    pub(super) fn path(self, directory: &Path) -> Self {
        self.with("dump_path", Json::Path(directory.to_owned()))
    }

    pub(super) fn word(self, key: &str, word: &str) -> Self {
        self.with(key, Json::text(word))
    }

    pub(super) fn with(self, key: &str, value: Json) -> Self {
        let node = self.node.with(key, value);
        Self { node }
    }

    pub(super) fn entry(mut self, entry: Node) -> Self {
        self.node.push("dump_list", entry);
        self
    }

    pub(super) fn kernel_data(self, kinds: impl IntoIterator<Item = KernelData>) -> Self {
        self.with(
            "dump_kernel_data",
            Json::joined(kinds.into_iter().map(KernelData::word)),
        )
    }

    pub(super) fn steps(mut self, steps: RangeInclusive<u32>) -> Self {
        let item = match steps.into_inner() {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        };
        let list = match self.node.take("dump_step").map(|node| node.value) {
            Some(Json::Text(earlier)) => earlier + "|" + &item,
            _ => item,
        };
        self.with("dump_step", Json::Text(list))
    }
}
