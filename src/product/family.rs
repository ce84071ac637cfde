//! The products as values: chip names, and the facts that are checked at run time.

use std::fmt;

use super::markers::*;

/// A product as a value, for programs that learn it at run time.
///
/// ```
/// use ascend_typestate::product::Family;
///
/// assert_eq!(Family::of_chip("Ascend910B3"), Some(Family::AtlasA2));
/// assert_eq!(Family::of_chip("Ascend910B"), Some(Family::AtlasTraining));
/// assert_eq!(Family::of_chip("Ascend1000"), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Family {
    /// See [`Ascend950`].
    Ascend950,
    /// See [`AtlasA3`].
    AtlasA3,
    /// See [`AtlasA2`].
    AtlasA2,
    /// See [`Atlas200iA2`].
    Atlas200iA2,
    /// See [`AtlasInference`].
    AtlasInference,
    /// See [`AtlasTraining`].
    AtlasTraining,
    /// See [`Atlas200`].
    Atlas200,
}

impl Family {
    /// The product that a chip belongs to, by the name that the runtime reports.
    ///
    /// A new variant of a known series, such as `Ascend910B5`, belongs to that series.
    #[doc(alias = "aclrtGetSocName")]
    pub fn of_chip(name: &str) -> Option<Self> {
        let chip = name.strip_prefix("Ascend")?;
        let numbered = |series: &str| {
            chip.strip_prefix(series)
                .is_some_and(|variant| variant.starts_with(|c: char| c.is_ascii_digit()))
        };
        Some(match chip {
            "310" => Self::Atlas200,
            "310P" => Self::AtlasInference,
            "910" | "910A" | "910B" | "910ProA" | "910ProB" | "910PremiumA" => Self::AtlasTraining,
            _ if numbered("310B") => Self::Atlas200iA2,
            _ if numbered("310P") => Self::AtlasInference,
            _ if numbered("910B") => Self::AtlasA2,
            _ if numbered("910_93") => Self::AtlasA3,
            _ if numbered("950PR_") || numbered("950DT_") => Self::Ascend950,
            _ => return None,
        })
    }

    /// The product's [`Product::MAX_STREAMS`].
    pub const fn max_streams(self) -> usize {
        match self {
            Self::Ascend950 => Ascend950::MAX_STREAMS,
            Self::AtlasA3 => AtlasA3::MAX_STREAMS,
            Self::AtlasA2 => AtlasA2::MAX_STREAMS,
            Self::Atlas200iA2 => Atlas200iA2::MAX_STREAMS,
            Self::AtlasInference => AtlasInference::MAX_STREAMS,
            Self::AtlasTraining => AtlasTraining::MAX_STREAMS,
            Self::Atlas200 => Atlas200::MAX_STREAMS,
        }
    }

    /// Whether the product is [`SupportsSubscription`].
    pub const fn supports_subscription(self) -> bool {
        !matches!(self, Self::Atlas200)
    }

    /// Whether the product is [`SupportsStreamPriority`].
    pub const fn supports_stream_priority(self) -> bool {
        matches!(self, Self::AtlasInference)
    }

    /// Whether the product is [`SupportsStreamAbort`].
    pub const fn supports_stream_abort(self) -> bool {
        matches!(self, Self::Ascend950 | Self::AtlasA3 | Self::AtlasA2)
    }
}

/// The name of the product's type.
impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// Where the program runs, seen from the chip.
#[doc(alias = "aclrtRunMode")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RunMode {
    /// On a host, with the chip on a PCIe card. The vendor calls this EP mode.
    Host,
    /// On the chip's own processor, with one pool of memory. The vendor calls this RC mode.
    Device,
}
