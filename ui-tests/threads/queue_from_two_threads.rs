//! In C, two threads that queue on one stream get an arbitrary order, and a wait can hang.
use ascend_typestate::Stream;
use std::thread;

fn run(stream: &mut Stream<'_>) {
    thread::scope(|threads| {
        threads.spawn(|| stream.scope(|_| Ok(())));
        threads.spawn(|| stream.scope(|_| Ok(())));
    });
}

fn main() {}
