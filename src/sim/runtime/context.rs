//! Contexts, and which one is current on each thread.

use std::collections::BTreeSet;
use std::ffi::CString;

use super::{Messages, Owner};
use crate::driver::codes;
use crate::driver::types::*;
use crate::sim::host::{Id, Out, Outcome, Refusal, State, required};

pub struct Context {
    pub device: usize,
    pub explicit: bool,
    /// Destroyed, but kept by the threads that have it current (CTX-7).
    pub destroyed: bool,
    /// How many threads have an explicit context current. One that ends is never taken off.
    threads: usize,
    pub default_stream: Id,
    pub streams: BTreeSet<Id>,
    pub events: usize,
    pub models: BTreeSet<u32>,
    pub stops_on_failure: bool,
    /// The task error that stopped the context (STR-11).
    pub failure: Option<aclError>,
}

impl Context {
    /// Whether it is, or holds, something that its user has yet to release.
    pub(super) fn is_in_use(&self) -> bool {
        let made_streams = self.streams.iter().any(|&id| id != self.default_stream);
        !self.destroyed && (self.explicit || made_streams || !self.models.is_empty())
    }
}

/// What the runtime keeps for one thread.
#[derive(Default)]
pub struct Thread {
    pub(super) context: Option<Id>,
    /// The context came from `aclrtSetDevice`, which the vendor keeps apart.
    pub(super) bound_by_device: bool,
    pub(super) last_error: aclError,
    pub(super) messages: Messages,
    pub(super) recent_message: Option<CString>,
}

impl State {
    pub fn aclrtCreateContext(&mut self, context: Out<aclrtContext>, device: i32) -> Outcome {
        let context = required(context)?;
        let device = self.device_index(device)?;
        let id = Id::fresh();
        self.create_context(id, device, true)?;
        self.device(device)?.explicit_contexts += 1;
        self.bind(Some(id));
        context.write(id.handle());
        Ok(())
    }

    pub fn aclrtDestroyContext(&mut self, id: Id) -> Outcome {
        let (rule, code, why) = match self.contexts.get(&id) {
            _ if id.is_null() => ("CTX-5", codes::INVALID_PARAM, "is null"),
            None => ("CTX-7", codes::RT_CONTEXT_NULL, "does not exist"),
            Some(it) if it.destroyed => ("CTX-7", codes::RT_CONTEXT_RELEASE_ERROR, "is destroyed"),
            Some(it) if !it.explicit => ("CTX-5", codes::RT_CONTEXT_NULL, "is a default context"),
            Some(_) => {
                self.tear_down(id, "CTX-6");
                if self.thread().context == Some(id) {
                    self.bind(None);
                }
                self.delete_if_unheld(id);
                return Ok(());
            }
        };
        Err(self.refuse(rule, code, format!("context {id} {why}")))
    }

    pub fn aclrtSetCurrentContext(&mut self, id: Id) -> Outcome {
        if id.is_null() {
            return Err(self.refuse("CTX-3", codes::INVALID_PARAM, "the context is null"));
        }
        if self.live_context(id).is_none() {
            if self.thread().context == Some(id) {
                self.bind(None);
            }
            let detail = format!("context {id} is destroyed, or its device was reset");
            return Err(self.refuse("CTX-7", codes::RT_PARAM_INVALID, detail));
        }
        self.bind(Some(id));
        Ok(())
    }

    pub fn aclrtGetCurrentContext(&mut self, context: Out<aclrtContext>) -> Outcome {
        let context = required(context)?;
        let none = || Refusal::new(codes::RT_CONTEXT_NULL, "");
        context.write(self.valid_context().ok_or_else(none)?.0.handle());
        Ok(())
    }

    pub fn aclrtCtxGetCurrentDefaultStream(&mut self, stream: Out<aclrtStream>) -> Outcome {
        let stream = required(stream)?;
        let (id, _) = self.current_context()?;
        stream.write(self.context(id)?.default_stream.handle());
        Ok(())
    }

    /// The context that a call works in, and its device.
    pub fn current_context(&mut self) -> Outcome<(Id, usize)> {
        if let Some(found) = self.peek_context() {
            return Ok(found);
        }
        let (rule, detail) = match self.thread().context {
            Some(_) => (
                "CTX-7",
                "the context of this thread is destroyed, or its device was reset",
            ),
            None => ("CTX-1", "no context is current on this thread"),
        };
        let found = self.context_or_default();
        found.ok_or_else(|| self.refuse(rule, codes::RT_CONTEXT_NULL, detail))
    }

    /// Like `valid_context`, but a thread that has none sets the configured device (OBS-12).
    pub(super) fn context_or_default(&mut self) -> Option<(Id, usize)> {
        if let (None, Some(device)) = (self.thread().context, self.init.default_device) {
            self.set_device(device).ok()?;
        }
        self.valid_context()
    }

    /// The current context. A thread that finds its context gone lets go of it (OBS-4).
    pub(super) fn valid_context(&mut self) -> Option<(Id, usize)> {
        let found = self.peek_context();
        if found.is_none() {
            self.bind(None);
        }
        found
    }

    pub fn peek_context(&self) -> Option<(Id, usize)> {
        let id = self.threads.get(&self.caller.thread)?.context?;
        Some((id, self.live_context(id)?.device))
    }

    pub fn live_context(&self, id: Id) -> Option<&Context> {
        self.contexts.get(&id).filter(|context| !context.destroyed)
    }

    pub fn context(&mut self, id: Id) -> Outcome<&mut Context> {
        let missing = || Refusal::new(codes::RT_CONTEXT_NULL, "the context is gone");
        self.contexts.get_mut(&id).ok_or_else(missing)
    }

    /// Fails if the device has a fault or a task has stopped the context.
    pub fn health(&self, context: Id, device: usize) -> Outcome {
        self.device_health(device)?;
        match self
            .contexts
            .get(&context)
            .and_then(|context| context.failure)
        {
            Some(code) => Err(Refusal::new(code, "a failed task has stopped the context")),
            None => Ok(()),
        }
    }

    /// The calling thread has ended. An explicit context stays bound to it for good (OBS-4).
    pub fn forget_thread(&mut self) {
        let context = self
            .threads
            .get(&self.caller.thread)
            .and_then(|it| it.context);
        if !context
            .and_then(|id| self.contexts.get(&id))
            .is_some_and(|it| it.explicit)
        {
            self.threads.remove(&self.caller.thread);
        }
    }

    pub(super) fn bind(&mut self, new: Option<Id>) {
        let thread = self.thread();
        thread.bound_by_device = false;
        let old = std::mem::replace(&mut thread.context, new);
        if let Some(context) = new.and_then(|id| self.contexts.get_mut(&id)) {
            context.threads += usize::from(context.explicit);
        }
        let Some(old) = old else { return };
        if let Some(context) = self.contexts.get_mut(&old).filter(|it| it.explicit) {
            context.threads -= 1;
            self.delete_if_unheld(old);
        }
    }

    pub(super) fn create_context(&mut self, id: Id, device: usize, explicit: bool) -> Outcome {
        self.take_streams(device, self.chip.streams_per_context)?;
        let default_stream = self.add_stream(id, device, Owner::Context, 0);
        let context = Context {
            device,
            explicit,
            destroyed: false,
            threads: 0,
            default_stream,
            streams: BTreeSet::from([default_stream]),
            events: 0,
            models: BTreeSet::new(),
            stops_on_failure: false,
            failure: None,
        };
        self.contexts.insert(id, context);
        Ok(())
    }

    /// Ends all that a context holds. `rule` is the one that a stream left in it breaks.
    pub(super) fn tear_down(&mut self, id: Id, rule: &'static str) {
        let Ok(context) = self.context(id) else {
            return;
        };
        context.destroyed = true;
        let (device, events) = (context.device, context.events);
        let (streams, models) = (context.streams.clone(), context.models.clone());
        if events > 0 {
            self.violate(
                "EVT-10",
                format!("context {id} ends before {events} of its events"),
            );
        }
        for model in models {
            self.delete_model_with_context(model);
        }
        for stream in streams {
            match self.streams.get(&stream) {
                Some(it) if it.owner == Owner::User => {
                    self.violate(
                        rule,
                        format!("context {id} ends before its stream {stream}"),
                    );
                }
                Some(it) if it.owner == Owner::Context && it.queue.is_pending() => {
                    self.violate(
                        "DEV-6",
                        format!("context {id} ends with work on its default stream"),
                    );
                }
                _ => {}
            }
            self.remove_stream(stream);
        }
        self.return_streams(device, self.chip.streams_per_context);
    }

    fn delete_if_unheld(&mut self, id: Id) {
        let Some(context) = self
            .contexts
            .get(&id)
            .filter(|it| it.destroyed && it.threads == 0)
        else {
            return;
        };
        let index = context.device;
        self.contexts.remove(&id);
        if let Ok(device) = self.device(index) {
            device.explicit_contexts -= 1;
        }
        self.close_if_unused(index);
    }
}
