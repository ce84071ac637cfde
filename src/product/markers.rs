//! One type for each product, and what the compiler knows about it.

use std::fmt::Debug;

use super::Family;
use crate::sealed::{Holds, Sealed};

/// An Ascend product, or [`AnyProduct`].
pub trait Product: Sealed + Holds<0> + Copy + Debug + Send + Sync + 'static {
    /// The documented number of streams on one device. It is a ceiling and no promise: other
    /// processes and loaded models draw on it too.
    const MAX_STREAMS: usize;
    /// How many of those each context takes for itself.
    const STREAMS_PER_CONTEXT: usize;
    /// The chips that `init` accepts. `None` accepts all.
    const FAMILY: Option<Family>;
}

/// The product reports operator timings to a subscriber.
#[diagnostic::on_unimplemented(message = "`{Self}` does not support operator subscription")]
pub trait SupportsSubscription: Product {}

/// The product schedules streams by priority.
#[diagnostic::on_unimplemented(message = "`{Self}` does not support stream priorities")]
pub trait SupportsStreamPriority: Product {}

/// The product can discard a stream's queued work.
#[diagnostic::on_unimplemented(message = "`{Self}` does not support aborting a stream")]
pub trait SupportsStreamAbort: Product {}

/// A number of streams, as a type.
#[derive(Debug)]
pub enum Streams<const N: usize> {}
impl<const N: usize> Sealed for Streams<N> {}

/// `Streams<N>: FitsIn<P>` holds while `N` is at most `P::MAX_STREAMS - P::STREAMS_PER_CONTEXT`.
///
/// The limit is a bound and not a `const` assertion, so that `cargo check` and editors see it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is more streams than `{P}` has",
    note = "the limit is the product's `MAX_STREAMS` less its `STREAMS_PER_CONTEXT`"
)]
pub trait FitsIn<P>: Sealed {}

include!(concat!(env!("OUT_DIR"), "/fits.rs"));

macro_rules! products {
    ($(
        $(#[$doc:meta])*
        $name:ident $family:expr, $max:literal $own:literal [$($tier:literal)*] $($can:ident)*;
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub enum $name {}
        impl Sealed for $name {}
        impl Product for $name {
            const MAX_STREAMS: usize = $max;
            const STREAMS_PER_CONTEXT: usize = $own;
            const FAMILY: Option<Family> = $family;
        }
        $(impl Holds<$tier> for $name {})*
        $(impl $can for $name {})*
    )*};
}

products! {
    /// Ascend 950PR and 950DT, which the Atlas 350 card carries.
    Ascend950 Some(Family::Ascend950), 1984 1 [0 1 2 3] SupportsSubscription SupportsStreamAbort;
    /// Atlas A3 training and inference products (`Ascend910_93…`).
    AtlasA3 Some(Family::AtlasA3), 1984 1 [0 1 2 3] SupportsSubscription SupportsStreamAbort;
    /// Atlas A2 training and inference products (`Ascend910B1` to `Ascend910B4`).
    AtlasA2 Some(Family::AtlasA2), 1984 1 [0 1 2 3] SupportsSubscription SupportsStreamAbort;
    /// Atlas 200I and 500 A2 inference products (`Ascend310B…`).
    Atlas200iA2 Some(Family::Atlas200iA2), 512 1 [0 1] SupportsSubscription;
    /// Atlas inference products (`Ascend310P…`).
    AtlasInference Some(Family::AtlasInference), 1024 2 [0 1 2]
        SupportsSubscription SupportsStreamPriority;
    /// First-generation Atlas training products (`Ascend910A`, and `Ascend910B` with no digit).
    AtlasTraining Some(Family::AtlasTraining), 2048 1 [0 1 2 3 4] SupportsSubscription;
    /// Atlas 200, 300 and 500 inference products (`Ascend310`).
    Atlas200 Some(Family::Atlas200), 1024 2 [0 1 2];
    /// Whatever chip is installed. It has the lowest stream limit and every capability, and a
    /// capability that the chip turns out to lack is an error at run time.
    AnyProduct None, 512 2 [0] SupportsSubscription SupportsStreamPriority SupportsStreamAbort;
}
