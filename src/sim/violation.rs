//! The record of a broken rule.

use std::fmt;

/// A vendor rule that a call broke. Its `Display` starts with the rule's id.
///
/// Running out of something, an injected fault and a repeated `aclInit` are not violations.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub(super) rule: &'static str,
    pub(super) function: &'static str,
    pub(super) detail: String,
}

impl Violation {
    /// The rule's id in the safety manual, such as `"MEM-7"`.
    pub fn rule(&self) -> &'static str {
        self.rule
    }

    /// The C function during which the simulator noticed it.
    pub fn function(&self) -> &'static str {
        self.function
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} (in {})", self.rule, self.detail, self.function)
    }
}
