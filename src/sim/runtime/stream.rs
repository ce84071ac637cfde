//! Streams: making them, finding them from a handle, and ending them.

use crate::driver::codes;
use crate::driver::types::*;
use crate::product::Family;
use crate::sim::host::{Call, Id, Out, Outcome, Refusal, State, ThreadKey, required};
use crate::sim::work::Queue;

/// Synchronising a stream with one of these does not wait (STR-4).
const NEVER_WAITED: u32 =
    ACL_STREAM_PERSISTENT | ACL_STREAM_CPU_SCHEDULE | ACL_STREAM_DEVICE_USE_ONLY;
const KNOWN_FLAGS: u32 =
    NEVER_WAITED | ACL_STREAM_FAST_LAUNCH | ACL_STREAM_FAST_SYNC | ACL_STREAM_HUGE;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    User,
    /// It is a default stream.
    Context,
    /// A model made it for blocking runs.
    Model,
    /// It was destroyed with work on it. That work holds its memory until the device closes.
    Nobody,
}

pub struct Stream {
    pub context: Id,
    pub device: usize,
    pub owner: Owner,
    flags: u32,
    pub queue: Queue,
    /// A task's error, until a wait reports it (ERR-5).
    pub error: Option<Refusal>,
    pub stops_on_failure: bool,
    /// How many threads are synchronising it.
    pub waiters: usize,
    pub last_user: Option<ThreadKey>,
}

impl Stream {
    pub(super) fn is_never_waited(&self) -> bool {
        self.flags & NEVER_WAITED != 0
    }

    pub(super) fn is_device_only(&self) -> bool {
        self.flags & ACL_STREAM_DEVICE_USE_ONLY != 0
    }
}

impl State {
    pub fn aclrtCreateStream(&mut self, stream: Out<aclrtStream>) -> Outcome {
        self.aclrtCreateStreamWithConfig(stream, 0, 0)
    }

    pub fn aclrtCreateStreamWithConfig(
        &mut self,
        stream: Out<aclrtStream>,
        priority: u32,
        flags: u32,
    ) -> Outcome {
        let stream = required(stream)?;
        let known = if self.is_8_1() {
            ACL_STREAM_FAST_LAUNCH | ACL_STREAM_FAST_SYNC
        } else {
            KNOWN_FLAGS
        };
        if flags & !known != 0 {
            self.violate(
                "STR-3",
                format!("the flags {flags:#x} have bits that this release ignores"),
            );
        }
        let flags = flags & known;
        if flags & ACL_STREAM_DEVICE_USE_ONLY != 0 && flags != ACL_STREAM_DEVICE_USE_ONLY {
            return Err(self.refuse(
                "STR-3",
                codes::RT_PARAM_INVALID,
                "DEVICE_USE_ONLY must stand alone",
            ));
        }
        if flags & ACL_STREAM_HUGE != 0 && self.chip.family == Some(Family::AtlasInference) {
            return Err(self.refuse(
                "STR-3",
                codes::RT_FEATURE_NOT_SUPPORT,
                "this chip has no HUGE streams",
            ));
        }
        if priority > 7 || (priority > 0 && self.chip.lacks(Family::supports_stream_priority)) {
            self.violate(
                "OBS-10",
                format!("this chip has no stream priority {priority}"),
            );
        }
        let (context, device) = self.current_context()?;
        self.take_streams(device, 1)?;
        stream.write(
            self.add_stream(context, device, Owner::User, flags)
                .handle(),
        );
        Ok(())
    }

    pub fn aclrtDestroyStreamForce(&mut self, handle: Id) -> Outcome {
        let id = self.stream_to_destroy(handle)?;
        self.remove_stream(id);
        Ok(())
    }

    pub fn aclrtStreamAbort(&mut self, handle: Id) -> Outcome {
        let id = self.own_stream(handle)?;
        if self.chip.lacks(Family::supports_stream_abort) {
            return Err(self.refuse(
                "STR-12",
                codes::RT_FEATURE_NOT_SUPPORT,
                "this chip cannot abort a stream",
            ));
        }
        let device = self.stream(id)?.device;
        self.device_health(device)?;
        self.abort_work(id);
        Ok(())
    }

    pub fn aclrtStreamGetFlags(&mut self, handle: Id, flags: Out<u32>) -> Outcome {
        let flags = required(flags)?;
        let (id, _) = self.any_stream(handle)?;
        flags.write(self.stream(id)?.flags);
        Ok(())
    }

    pub fn aclrtGetStreamAvailableNum(&mut self, count: Out<u32>) -> Outcome {
        let count = required(count)?;
        let (_, device) = self.current_context()?;
        let taken = self.device(device)?.streams_taken;
        count.write((self.chip.max_streams - taken) as u32);
        Ok(())
    }

    pub fn aclrtSetStreamFailureMode(&mut self, handle: Id, mode: u64) -> Outcome {
        let (id, _) = self.any_stream(handle)?;
        match (self.stream(id)?.stops_on_failure, mode & 1 == 1) {
            (true, false) => Err(self.refuse(
                "STR-11",
                codes::RT_FEATURE_NOT_SUPPORT,
                "stop mode cannot be undone",
            )),
            (false, true) => {
                self.own_stream(id)?;
                let stream = self.stream(id)?;
                stream.stops_on_failure = true;
                let context = stream.context;
                self.context(context)?.stops_on_failure = true;
                Ok(())
            }
            _ => Ok(()),
        }
    }

    pub fn stream(&mut self, id: Id) -> Outcome<&mut Stream> {
        let gone = || Refusal::new(codes::RT_INVALID_HANDLE, "the stream is gone");
        self.streams.get_mut(&id).ok_or_else(gone)
    }

    /// Checks a handle, which the vendor does before anything else. Null is allowed.
    pub(super) fn check_stream(&mut self, handle: Id) -> Outcome {
        if handle.is_null()
            || self
                .streams
                .get(&handle)
                .is_some_and(|it| it.owner != Owner::Nobody)
        {
            return Ok(());
        }
        let detail = format!("{handle} is not a live stream");
        Err(self.refuse("STR-10", codes::RT_INVALID_HANDLE, detail))
    }

    /// The stream that `handle` means, and the current context, which may be any (STR-5).
    pub(super) fn any_stream(&mut self, handle: Id) -> Outcome<(Id, Id)> {
        self.check_stream(handle)?;
        let (context, _) = self.current_context()?;
        if !handle.is_null() {
            return Ok((handle, context));
        }
        let default = self.context(context)?.default_stream;
        self.check_stream(default)?;
        Ok((default, context))
    }

    /// The stream that `handle` means, whose context must be current (STR-1).
    pub fn own_stream(&mut self, handle: Id) -> Outcome<Id> {
        let (id, current) = self.any_stream(handle)?;
        if self.stream(id)?.context == current {
            return Ok(id);
        }
        let detail = format!("stream {id} is not in the current context");
        Err(self.refuse("STR-1", codes::RT_STREAM_CONTEXT, detail))
    }

    /// Takes from the device's budget, which contexts and models share (STR-2, MDL-10).
    pub fn take_streams(&mut self, index: usize, count: usize) -> Outcome {
        let limit = self.chip.max_streams;
        let device = self.device(index)?;
        if device.streams_taken + count > limit {
            let text = format!("all {limit} streams of device {index} are taken");
            return Err(Refusal::new(codes::RT_NO_STREAM_RESOURCE, text));
        }
        device.streams_taken += count;
        Ok(())
    }

    pub fn return_streams(&mut self, index: usize, count: usize) {
        if let Ok(device) = self.device(index) {
            device.streams_taken -= count;
        }
    }

    pub fn add_stream(&mut self, context: Id, device: usize, owner: Owner, flags: u32) -> Id {
        let id = Id::fresh();
        let stream = Stream {
            context,
            device,
            owner,
            flags,
            queue: Queue::default(),
            error: None,
            stops_on_failure: false,
            waiters: 0,
            last_user: None,
        };
        self.streams.insert(id, stream);
        if let Ok(context) = self.context(context) {
            context.streams.insert(id);
        }
        id
    }

    /// Ends a stream without waiting for it.
    pub fn remove_stream(&mut self, id: Id) {
        let Ok(stream) = self.stream(id) else { return };
        let (context, device) = (stream.context, stream.device);
        let owner = std::mem::replace(&mut stream.owner, Owner::Nobody);
        if matches!(owner, Owner::User | Owner::Model) {
            self.return_streams(device, 1);
        }
        if let Ok(context) = self.context(context) {
            context.streams.remove(&id);
        }
        self.abandon_work(id);
    }

    fn stream_to_destroy(&mut self, handle: Id) -> Outcome<Id> {
        if handle.is_null() {
            return Err(self.refuse(
                "STR-2",
                codes::INVALID_PARAM,
                "the null stream cannot be destroyed",
            ));
        }
        let id = self.own_stream(handle)?;
        if self.stream(id)?.owner == Owner::Context {
            self.violate("OBS-8", "a default stream is destroyed");
        }
        if self.stream(id)?.waiters > 0 {
            self.violate(
                "STR-10",
                format!("stream {id} is destroyed while another thread waits for it"),
            );
        }
        Ok(id)
    }
}

impl Call<'_> {
    pub fn aclrtDestroyStream(&mut self, handle: Id) -> Outcome {
        let id = self.stream_to_destroy(handle)?;
        if self.stream(id)?.queue.is_pending() {
            self.violate(
                "STR-9",
                format!("stream {id} is destroyed with work that no wait has confirmed"),
            );
            // After a fault the vendor stops waiting and destroys by force.
            let end = self.end_of(id);
            if self.wait_for(end, None).is_ok() {
                self.confirm(end);
            }
        }
        self.remove_stream(id);
        Ok(())
    }
}
