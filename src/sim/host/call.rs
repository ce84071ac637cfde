//! One thread's hold on the state, for the length of a call.

use std::ops::{Deref, DerefMut};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::state::Caller;
use super::{State, ThreadKey};

/// How long a call stays in what would be a deadlock on hardware, before it reports a violation
/// and gives up. Until then another thread can still end it in a legal way.
pub const PATIENCE: Duration = Duration::from_secs(5);

/// What the callers and the profiler's thread share.
pub struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

impl Shared {
    pub fn new(state: State) -> Self {
        Self {
            state: Mutex::new(state),
            changed: Condvar::new(),
        }
    }

    /// Takes the lock. Violations found meanwhile are attributed to `function`.
    pub fn enter(&self, function: &'static str) -> Call<'_> {
        let thread = ThreadKey::current();
        let mut call = Call {
            shared: self,
            caller: Caller { function, thread },
            guard: None,
        };
        call.hold(self.lock());
        call
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The locked state. Functions that never block are methods of [`State`], and those that may are
/// methods of this, since they have to let go of the lock.
pub struct Call<'h> {
    shared: &'h Shared,
    caller: Caller,
    /// `None` only inside `sleep` and `unlocked`, which borrow the whole call.
    guard: Option<MutexGuard<'h, State>>,
}

impl<'h> Call<'h> {
    /// Lets other threads in until one of them may have changed something, or `limit` has passed.
    pub fn sleep(&mut self, limit: Duration) {
        if let Some(mut guard) = self.guard.take() {
            guard.sleepers += 1;
            let woken = self.shared.changed.wait_timeout(guard, limit);
            let (mut guard, _) = woken.unwrap_or_else(PoisonError::into_inner);
            guard.sleepers -= 1;
            self.hold(guard);
        }
    }

    /// Lets other threads in while `work` runs.
    pub fn unlocked<R>(&mut self, work: impl FnOnce() -> R) -> R {
        self.wake_sleepers();
        self.guard = None;
        let result = work();
        self.hold(self.shared.lock());
        result
    }

    pub fn wake_sleepers(&self) {
        if self.guard.as_ref().is_some_and(|state| state.sleepers > 0) {
            self.shared.changed.notify_all();
        }
    }

    /// Ends a call that changed nothing that anybody waits for.
    pub fn leave_quietly(mut self) {
        self.guard = None;
    }

    fn hold(&mut self, mut guard: MutexGuard<'h, State>) {
        guard.caller = self.caller;
        self.guard = Some(guard);
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        self.wake_sleepers();
    }
}

impl Deref for Call<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        match &self.guard {
            Some(state) => state,
            None => unreachable!("the lock is let go only while the call is borrowed"),
        }
    }
}

impl DerefMut for Call<'_> {
    fn deref_mut(&mut self) -> &mut State {
        self.guard.get_or_insert_with(|| self.shared.lock())
    }
}
