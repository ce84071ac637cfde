//! The functions of the vendor's runtime library, under their C names.
#![allow(non_snake_case)]

mod acl_json;
mod acl_json_sections;
mod block;
mod context;
mod copy;
mod device;
mod event;
mod init;
mod memory;
mod messages;
mod stream;
mod synchronize;

pub(super) use block::{Block, Place};
pub(super) use context::{Context, Thread};
pub(super) use device::Device;
pub(super) use event::Event;
pub(super) use init::Init;
pub(super) use memory::{Memory, Span};
pub(super) use messages::Messages;
pub(super) use stream::{Owner, Stream};
