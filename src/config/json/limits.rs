//! What the runtime refuses before it parses a file.

pub(in crate::config) const MAX_BYTES: usize = 10 << 20;
pub(super) const SIZE_LIMIT: &str = "the runtime's limit of 10 MiB (10485760 bytes)";
pub(super) const MAX_DEPTH: usize = 10;

/// The runtime's measure of nesting: one count for `{` and one for `[`, blind to strings.
#[derive(Default)]
pub(super) struct Depth {
    objects: usize,
    arrays: usize,
}

impl Depth {
    /// Counts on through `text`, and stops at the offset of a bracket that is one too many.
    pub(super) fn exceeded_in(&mut self, text: &str) -> Option<usize> {
        text.bytes().position(|byte| {
            match byte {
                b'{' => self.objects += 1,
                b'[' => self.arrays += 1,
                b'}' => self.objects = self.objects.saturating_sub(1),
                b']' => self.arrays = self.arrays.saturating_sub(1),
                _ => {}
            }
            self.objects.max(self.arrays) > MAX_DEPTH
        })
    }
}
