//! What the simulator must know of the process: which thread calls, when it ends, and forks.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Once, OnceLock, Weak};

use super::Shared;

/// Names a thread. Unlike `ThreadId` it is cheap, and works in any thread-local destructor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadKey(u64);

impl ThreadKey {
    pub fn current() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        thread_local!(static KEY: Cell<u64> = const { Cell::new(0) });
        if KEY.get() == 0 {
            KEY.set(NEXT.fetch_add(1, Ordering::Relaxed));
        }
        Self(KEY.get())
    }
}

type Visited = Vec<Weak<Shared>>;

/// Tells `host` when this thread ends.
///
/// A POSIX key is destroyed after Rust's thread-locals, whose destructors may still make calls.
/// If the key cannot be had, the host only keeps a few bytes for each ended thread.
pub fn notify_at_thread_exit(host: Weak<Shared>) {
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    let key = KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: `key` is a place for the key, and `thread_ended` takes what is stored below.
        (unsafe { libc::pthread_key_create(&mut key, Some(thread_ended)) } == 0).then_some(key)
    });
    let Some(key) = *key else { return };
    // SAFETY: the key exists. Its value is null or a leaked box that only this thread uses.
    unsafe {
        let mut visited = libc::pthread_getspecific(key).cast::<Visited>();
        if visited.is_null() {
            visited = Box::into_raw(Box::default());
            if libc::pthread_setspecific(key, visited.cast()) != 0 {
                drop(Box::from_raw(visited));
                return;
            }
        }
        (*visited).retain(|host| host.strong_count() > 0);
        (*visited).push(host);
    }
}

unsafe extern "C" fn thread_ended(visited: *mut c_void) {
    // SAFETY: this is the key's box, and the C library has cleared the key before calling.
    let visited = unsafe { Box::from_raw(visited.cast::<Visited>()) };
    for host in visited.iter().filter_map(Weak::upgrade) {
        host.enter("the end of a thread").forget_thread();
    }
}

/// A number that differs in a forked child. It is far cheaper than asking for the process id.
pub fn fork_generation() -> u64 {
    static FORKS: AtomicU64 = AtomicU64::new(0);
    static WATCH: Once = Once::new();
    extern "C" fn forked() {
        FORKS.fetch_add(1, Ordering::Relaxed);
    }
    WATCH.call_once(|| {
        // SAFETY: the handler only touches an atomic, which a forked child may do.
        unsafe { libc::pthread_atfork(None, None, Some(forked)) };
    });
    FORKS.load(Ordering::Relaxed)
}
