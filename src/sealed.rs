//! Supertraits that other crates cannot name, so that they cannot implement ours.

pub trait Sealed {}

/// The product allows every stream count of this tier.
pub trait Holds<const TIER: usize> {}
