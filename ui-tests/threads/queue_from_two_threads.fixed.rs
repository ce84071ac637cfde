use ascend_typestate::Stream;
use std::thread;

fn run(stream: &mut Stream<'_>, other: &mut Stream<'_>) {
    thread::scope(|threads| {
        threads.spawn(|| stream.scope(|_| Ok(())));
        threads.spawn(|| other.scope(|_| Ok(())));
    });
}

fn main() {}
