//! Resident memory under a long load on the simulator, and what is left alive afterwards.
//!
//! It fails on wrong data, a violation or a leftover. The times include the simulator's work, all
//! of which happens under one lock, so they say nothing about hardware.

#[path = "../tests/evidence/load/workloads.rs"]
mod workloads;

use std::fs;
use std::time::Instant;

use ascend_typestate::Result;
use ascend_typestate::product::AtlasA2;
use ascend_typestate::sim::Simulator;

fn resident() -> String {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let size = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    size.map_or("unknown", str::trim).to_owned()
}

/// Runs `workload`, with a line for each tenth of its `operations`.
fn measure(
    title: &str,
    operations: u64,
    workload: impl FnOnce(&Simulator, &(dyn Fn(u64) + Sync)) -> Result<()>,
) -> Result<()> {
    println!(
        "{title}\n{:>10} {:>8} {:>10}",
        "operations", "seconds", "resident"
    );
    let (sim, start) = (Simulator::new::<AtlasA2>(), Instant::now());
    let progress = |done: u64| {
        if done.is_multiple_of(operations / 10) {
            let seconds = start.elapsed().as_secs_f64();
            println!("{done:>10} {seconds:>8.2} {:>10}", resident());
        }
    };
    progress(0);
    workload(&sim, &progress)?;

    let (violations, left) = (sim.violations(), sim.describe_live_resources());
    println!("violations: {violations:?}\nleft alive: {left:?}\n");
    assert!(violations.is_empty() && left.is_empty());
    assert_eq!(workloads::queued_operations(&sim), operations);
    Ok(())
}

fn main() -> Result<()> {
    const OPERATIONS: u64 = 1_000_000;
    const ROUNDS: u32 = 260;
    measure(
        "32 threads with a stream each",
        OPERATIONS,
        |sim, progress| workloads::a_stream_for_each_thread(sim, 32, OPERATIONS, progress),
    )?;
    let operations = u64::from(ROUNDS) * 2 * 1983;
    measure(
        "all 1,983 streams of an Atlas A2 at once",
        operations,
        |sim, progress| workloads::every_stream_at_once(sim, ROUNDS, progress),
    )
}
