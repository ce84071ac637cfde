//! The list of what has been acquired and not released.

use std::fmt;
use std::iter::repeat_n;

use super::{Id, State};
use crate::sim::runtime::{Owner, Place};

pub enum Resource {
    InitReference,
    DeviceReference(usize),
    OnDevice(&'static str, Id, usize),
    OnHost(&'static str, Id),
    Memory(Place, usize, usize),
    Model(u32, usize),
    Subscription(u32),
}

impl State {
    pub fn resources(&self) -> impl Iterator<Item = Resource> {
        use Resource::*;
        let devices = self.devices.iter().enumerate();
        let contexts = self
            .contexts
            .iter()
            .filter(|(_, it)| it.explicit)
            .map(|(&id, it)| {
                let kind = match it.destroyed {
                    true => "destroyed context, still current on a thread,",
                    false => "context",
                };
                OnDevice(kind, id, it.device)
            });
        let streams = self
            .streams
            .iter()
            .filter(|(_, it)| it.owner == Owner::User);
        (0..self.init.references)
            .map(|_| InitReference)
            .chain(
                devices
                    .flat_map(|(id, it)| repeat_n(id, it.references))
                    .map(DeviceReference),
            )
            .chain(contexts)
            .chain(streams.map(|(&id, it)| OnDevice("stream", id, it.device)))
            .chain(
                self.events
                    .iter()
                    .map(|(&id, it)| OnDevice("event", id, it.device)),
            )
            .chain(
                self.memory
                    .live()
                    .map(|it| Memory(it.place, it.len, it.device)),
            )
            .chain(self.models.iter().map(|(&id, it)| Model(id, it.device)))
            .chain(
                self.descriptions
                    .keys()
                    .map(|&id| OnHost("model description", id)),
            )
            .chain(self.datasets.keys().map(|&id| OnHost("dataset", id)))
            .chain(
                self.data_buffers
                    .keys()
                    .map(|&id| OnHost("data buffer", id)),
            )
            .chain(
                self.profiler
                    .configs()
                    .map(|id| OnHost("subscribe config", id)),
            )
            .chain(self.profiler.subscribed_models().map(Subscription))
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InitReference => write!(f, "init reference"),
            Self::DeviceReference(device) => write!(f, "reference to device {device}"),
            Self::OnDevice(kind, id, device) => write!(f, "{kind} {id} on device {device}"),
            Self::OnHost(kind, id) => write!(f, "{kind} {id}"),
            Self::Memory(place, len, device) => {
                write!(f, "{place} ({len} bytes) of device {device}")
            }
            Self::Model(id, device) => write!(f, "model {id} on device {device}"),
            Self::Subscription(model) => write!(f, "subscription to model {model}"),
        }
    }
}
