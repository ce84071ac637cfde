//! Finds the vendor's libraries and turns them into a [`Driver`](super::Driver).
//!
//! [`search`] decides where to look, [`layout`] what to take from one directory, and [`object`]
//! talks to the system's loader. The result is a [`loaded::Loaded`].

mod layout;
mod loaded;
mod object;
mod roots;
mod search;

pub(crate) use search::{discover, load_from};

/// Why a place yielded no library. The text names the place.
enum Miss {
    /// Nothing is there.
    Absent(String),
    /// Something is there, and cannot be used.
    Unusable(String),
}

impl Miss {
    fn is_unusable(&self) -> bool {
        matches!(self, Self::Unusable(_))
    }

    fn text(&self) -> &str {
        let (Self::Absent(text) | Self::Unusable(text)) = self;
        text
    }
}
