//! The handle that a test holds: what it can see, and what it can make go wrong.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::host::{Call, Host};
use super::runtime::Device;
use super::{Builder, SetupError, StandIn, Violation};
use crate::driver::{Driver, Function, codes};
use crate::product::Product;

/// One simulated host. Clones share it, and separate simulators share nothing, so tests can run
/// in parallel.
///
/// ```
/// use ascend_typestate::product::AtlasA2;
/// use ascend_typestate::sim::Simulator;
///
/// let sim = Simulator::new::<AtlasA2>();
/// sim.fail_next("aclrtMalloc", 1, 207001)?;
/// // Run the code under test on `Acl::simulated(&sim)` here.
/// assert_eq!(sim.violations(), []);
/// assert_eq!(sim.live_resources(), 0);
/// # Ok::<(), ascend_typestate::sim::SetupError>(())
/// ```
#[derive(Clone)]
pub struct Simulator {
    host: Arc<Host>,
}

impl Simulator {
    /// A host with two devices of product `P`, behaving as CANN 9.x.
    pub fn new<P: Product>() -> Self {
        Self::builder().product::<P>().build()
    }

    /// Describes any other host.
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(super) fn start(settings: Builder) -> Self {
        let host = Arc::new(Host::new(settings));
        Self { host }
    }

    #[doc(hidden)]
    pub fn __driver(&self) -> Arc<dyn Driver> {
        self.host.clone()
    }

    /// The rules broken so far, oldest first. Only the first 1,000 are kept.
    pub fn violations(&self) -> Vec<Violation> {
        self.control().violations.clone()
    }

    /// Everything acquired and not released: init and device references, handles, allocations.
    ///
    /// What died with its context or device is not counted. A destroyed context that is still
    /// current on some thread is, because it holds its device open.
    pub fn live_resources(&self) -> usize {
        self.control().resources().count()
    }

    /// One line for each of the [`live_resources`](Self::live_resources).
    pub fn describe_live_resources(&self) -> Vec<String> {
        let state = self.control();
        let mut lines: Vec<_> = state.resources().map(|it| it.to_string()).collect();
        lines.sort();
        lines
    }

    /// How many C calls it has received.
    pub fn call_count(&self) -> u64 {
        self.control().calls.total()
    }

    /// How many calls of one C function, such as `"aclrtMalloc"`, it has received.
    pub fn calls_to(&self, function: &str) -> Result<u64, SetupError> {
        Ok(self.control().calls.of(named(function)?))
    }

    /// Whether a reference or a context holds the device open. A device that does not exist is
    /// not open.
    pub fn is_open(&self, device: u32) -> bool {
        let state = self.control();
        state
            .devices
            .get(device as usize)
            .is_some_and(Device::is_open)
    }

    /// The address of the `aclrtContext` that is current on this thread. Asking changes nothing.
    pub fn current_context(&self) -> Option<usize> {
        self.control().peek_context().map(|(id, _)| id.address())
    }

    /// The device of the context that is current on this thread.
    pub fn current_device(&self) -> Option<u32> {
        let (_, device) = self.control().peek_context()?;
        u32::try_from(device).ok()
    }

    /// How many profiling records were delivered without their name or type having been read.
    /// The vendor's library keeps both until they are (PROF-16).
    pub fn unread_records(&self) -> usize {
        self.control().profiler.unread_records()
    }

    /// Makes the call with this zero-based number fail with `code` and have no effect.
    ///
    /// A function that returns no code fails as the vendor's does: with null, with 0, or with the
    /// code in place of a model id. Any number of failures can be armed at once. Here and
    /// below, a `code` of 0 stands for `ACL_ERROR_FAILURE`.
    pub fn fail_call(&self, number: u64, code: i32) {
        self.control().calls.fail_number(number, failure(code));
    }

    /// Makes the next `times` calls of a C function fail as [`fail_call`](Self::fail_call) does.
    /// It replaces what was armed for that function, so `times` = 0 disarms it.
    pub fn fail_next(&self, function: &str, times: u64, code: i32) -> Result<(), SetupError> {
        self.control()
            .calls
            .fail_next(named(function)?, times, failure(code));
        Ok(())
    }

    /// Makes the next copy, fill or model run that is queued on `device` fail there.
    ///
    /// Queueing it succeeds, it writes nothing, and later tasks run on. The next wait for its
    /// stream reports `code`, once (ERR-5).
    pub fn fail_next_task(&self, device: u32, code: i32) -> Result<(), SetupError> {
        self.with_device(device, |device| {
            device.failing_tasks.push_back(failure(code))
        })
    }

    /// Faults `device` until it closes or is reset by force.
    ///
    /// Queueing, waiting and querying then fail with `code`. Work that is already queued may still
    /// run at any time (STR-7).
    pub fn fault(&self, device: u32, code: i32) -> Result<(), SetupError> {
        self.with_device(device, |device| device.fault = Some(failure(code)))
    }

    /// Stops `device` from running queued work. Waits for that work block, or time out.
    pub fn stall(&self, device: u32) -> Result<(), SetupError> {
        self.with_device(device, |device| device.stalled = true)
    }

    /// Ends a [`stall`](Self::stall).
    pub fn resume(&self, device: u32) -> Result<(), SetupError> {
        self.with_device(device, |device| device.stalled = false)
    }

    /// Runs all queued work that can run, as hardware would given time. It is no wait: a program
    /// still has to synchronise before it touches what the work used.
    pub fn run_queued_work(&self) {
        self.control().run_everything();
    }

    /// Makes loading `path` give `model`. No file has to exist there.
    pub fn register_path(&self, path: impl AsRef<Path>, model: StandIn) -> Result<(), SetupError> {
        let model = model.compile()?;
        let replaced = self.control().catalog.add_path(path.as_ref(), model);
        // Its closure may own anything, so it must not be dropped under the lock.
        drop(replaced);
        Ok(())
    }

    /// Makes loading these bytes, from memory or from a file that holds them, give `model`.
    pub fn register_bytes(
        &self,
        bytes: impl Into<Vec<u8>>,
        model: StandIn,
    ) -> Result<(), SetupError> {
        let (bytes, model) = (bytes.into(), model.compile()?);
        if bytes.is_empty() {
            return Err(SetupError("a model cannot be empty".to_owned()));
        }
        let replaced = self.control().catalog.add_bytes(bytes, model);
        drop(replaced);
        Ok(())
    }

    fn control(&self) -> Call<'_> {
        self.host.enter("a control of the simulator")
    }

    fn with_device(&self, id: u32, change: impl FnOnce(&mut Device)) -> Result<(), SetupError> {
        let mut state = self.control();
        let count = state.devices.len();
        let missing = || SetupError(format!("the simulator has no device {id}: it has {count}"));
        state
            .devices
            .get_mut(id as usize)
            .map(change)
            .ok_or_else(missing)
    }
}

impl fmt::Debug for Simulator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let settings = self.control().settings.clone();
        f.debug_tuple("Simulator").field(&settings).finish()
    }
}

fn named(name: &str) -> Result<Function, SetupError> {
    let found = Function::ALL.iter().copied().find(|it| it.name() == name);
    found.ok_or_else(|| SetupError(format!("the simulator has no C function named {name:?}")))
}

/// A call that reported success and did nothing would make safe code unsound.
fn failure(code: i32) -> i32 {
    if code == codes::SUCCESS {
        codes::FAILURE
    } else {
        code
    }
}
