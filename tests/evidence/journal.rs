//! All that a program was told, through the log or through an error that it got.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::sync::{Mutex, Once};

thread_local! {
    static LINES: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
    static LOGGER_PANICS: Cell<bool> = const { Cell::new(false) };
}

/// What the threads that wait for streams have logged. They serve all the tests in the process.
static FROM_WAITERS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Returns a function that gives what those threads have logged from now until it is called.
pub fn overhear_waiters() -> impl FnOnce() -> Vec<String> {
    let start = FROM_WAITERS.lock().unwrap().len();
    move || FROM_WAITERS.lock().unwrap()[start..].to_vec()
}

struct Logger;

impl log::Log for Logger {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        match std::thread::current().name() {
            Some("acl-wait") => FROM_WAITERS.lock().unwrap().push(record.args().to_string()),
            _ => tell(record.args()),
        }
        if LOGGER_PANICS.get() {
            std::panic::resume_unwind(Box::new("the logger panics"));
        }
    }

    fn flush(&self) {}
}

pub fn tell(line: impl Display) {
    let line = line.to_string();
    let _ = LINES.try_with(|lines| lines.borrow_mut().push(line));
}

/// Notes the error, if there is one.
pub fn heard<T>(outcome: Result<T, impl Display>) -> Option<T> {
    outcome.map_err(tell).ok()
}

/// Forgets a handle, whose leak is then the program's own choice.
pub fn forget(handle: impl std::fmt::Debug) {
    tell(format_args!("{handle:?} is leaked by the program"));
    std::mem::forget(handle);
}

/// From now on the logger panics on this thread, as one does that prints to a closed pipe.
pub fn break_the_logger() {
    LOGGER_PANICS.set(true);
}

/// Runs `action`, and returns what this thread was told meanwhile.
pub fn keep<R>(action: impl FnOnce() -> R) -> (R, Vec<String>) {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        log::set_logger(&Logger).unwrap();
        log::set_max_level(log::LevelFilter::Warn);
    });
    (action(), LINES.take())
}
