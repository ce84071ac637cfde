//! The runtime's configuration, which the vendor calls `acl.json`.

mod machine;
pub(crate) mod settings;
mod staged;
