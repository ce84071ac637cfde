//! A short run of the workloads that `benches/load.rs` runs at length.

mod workloads;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::rig::{a2, assert_clean};

#[test]
fn thirty_two_threads_work_on_a_stream_each() {
    let (sim, most) = (a2(), AtomicU64::new(0));
    let progress = |done| _ = most.fetch_max(done, Relaxed);
    workloads::a_stream_for_each_thread(&sim, 32, 6400, progress).unwrap();
    assert_eq!(most.into_inner(), 6400);
    assert_eq!(workloads::queued_operations(&sim), 6400);
    assert_clean(&sim);
}

#[test]
fn every_stream_of_an_a2_has_work_in_flight_at_once() {
    let sim = a2();
    workloads::every_stream_at_once(&sim, 1, |_| ()).unwrap();
    assert_eq!(workloads::queued_operations(&sim), 2 * 1983);
    assert_clean(&sim);
}
