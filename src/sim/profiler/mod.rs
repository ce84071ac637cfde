//! Operator subscription: the functions of the vendor's profiler library, under their C names.
#![allow(non_snake_case)]

mod pipe;
mod record;
mod subscription;
mod writer;

use std::collections::BTreeMap;

use record::Names;
use subscription::{Config, Subscription};
use writer::Backlog;

use crate::sim::host::{Id, IdMap};

#[derive(Default)]
pub struct Profiler {
    configs: IdMap<Config>,
    /// By model. It also holds ended subscriptions whose close is deferred (PROF-5).
    subscriptions: BTreeMap<u32, Subscription>,
    backlog: Backlog,
    names: Names,
}

impl Profiler {
    pub fn configs(&self) -> impl Iterator<Item = Id> {
        self.configs.keys().copied()
    }

    pub fn subscribed_models(&self) -> impl Iterator<Item = u32> {
        self.subscriptions
            .iter()
            .filter(|(_, it)| it.active)
            .map(|(&model, _)| model)
    }

    pub fn is_subscribed(&self, model: u32) -> bool {
        self.subscriptions.get(&model).is_some_and(|it| it.active)
    }

    pub fn unread_records(&self) -> usize {
        self.names.len()
    }
}
