//! What each hot operation costs beside the same raw C calls, on a library that does nothing.
//!
//! Instructions are counted by running this program again under callgrind, if valgrind is
//! installed. Each figure is the difference between two numbers of repeats, which leaves out the
//! set-up and includes the loop and the library's own instructions.

#[path = "../support/allocations.rs"]
mod allocations;
#[path = "../../tests/support/c_library.rs"]
mod c_library;
mod cases;
#[path = "../support/do_nothing.rs"]
mod do_nothing;

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs, thread};

use ascend_typestate::{Acl, Config, Context};
use cases::{CASES, Raw};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const COUNTED: u64 = 10_000;
const TIMED: u64 = 1_000_000;
const COPY_TARGET: u64 = 80;

fn context(library: &Path) -> Result<Context<'static>> {
    let acl = Acl::load_from(library)?.init(&Config::default())?;
    Ok(acl.set_device(0)?.create_context()?.into_owned())
}

/// `None` if valgrind cannot be started.
fn instructions(library: &Path, case: usize, side: &str) -> Result<Option<u64>> {
    let report = library.join("callgrind.out");
    let mut totals = Vec::new();
    for times in [COUNTED, 2 * COUNTED] {
        let mut valgrind = Command::new("valgrind");
        valgrind.args([
            "--tool=callgrind",
            "--quiet",
            &format!("--callgrind-out-file={}", report.display()),
        ]);
        valgrind
            .arg(env::current_exe()?)
            .arg("--count")
            .arg(library)
            .args([&case.to_string(), side, &times.to_string()]);
        let Ok(status) = valgrind.status() else {
            return Ok(None);
        };
        let text = fs::read_to_string(&report)?;
        let total = text
            .lines()
            .find_map(|line| line.strip_prefix("summary: "))
            .filter(|_| status.success());
        totals.push(total.ok_or("callgrind gave no total")?.parse::<u64>()?);
    }
    Ok(Some((totals[1] - totals[0] + COUNTED / 2) / COUNTED))
}

/// The best of five, in nanoseconds for each operation.
fn nanos(run: impl Fn(u64)) -> f64 {
    let best = |times| {
        let once = |_| {
            let start = Instant::now();
            run(times);
            start.elapsed().as_secs_f64()
        };
        (0..5).map(once).fold(f64::INFINITY, f64::min)
    };
    (best(TIMED) - best(0)) * 1e9 / TIMED as f64
}

fn table(library: &Path) -> Result<()> {
    let (context, raw) = (context(library)?, Raw::load(library)?);
    let bound = context.bind()?;
    let mut missed = false;
    println!(
        "{:<28}{:>13}{:>7}{:>13}{:>9}{:>8}",
        "operation", "instructions", "raw C", "allocations", "ns", "raw C"
    );
    for (index, case) in CASES.iter().enumerate() {
        let safe = |times| (case.safe)(bound, times).expect("the library never fails");
        let allocated = (allocations::during(|| safe(2 * COUNTED))
            - allocations::during(|| safe(COUNTED)))
            / COUNTED;
        let counts = [
            instructions(library, index, "safe")?,
            instructions(library, index, "raw")?,
        ];
        missed |= index == 0 && counts[0].is_some_and(|count| count > COPY_TARGET);
        let [ours, theirs] =
            counts.map(|count| count.map_or("no valgrind".into(), |count| count.to_string()));
        let times = (nanos(safe), nanos(|times| (case.raw)(&raw, times)));
        println!(
            "{:<28}{ours:>13} {theirs:>6}{allocated:>13}{:>9.1}{:>8.1}",
            case.name, times.0, times.1
        );
    }

    // With a shared lock, each thread would slow down as others join it.
    println!("\nscope with one copy, a stream for each thread of one context:");
    for count in (0..6).map(|power| 1 << power).take_while(|count| {
        thread::available_parallelism().is_ok_and(|cores| *count <= cores.get())
    }) {
        let each = nanos(|times| {
            thread::scope(|threads| {
                for _ in 0..count {
                    threads.spawn(|| {
                        cases::scope(context.bind().expect("a context"), times).expect("a scope")
                    });
                }
            });
        });
        println!("{count:>3} at once: {each:.1} ns");
    }
    if missed {
        Err(format!("a queued copy takes over {COPY_TARGET} instructions").into())
    } else {
        Ok(())
    }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [flag, library, case, side, times] = &arguments[..] else {
        return table(do_nothing::build().path());
    };
    assert_eq!(flag, "--count");
    let (library, case, times) = (
        Path::new(library),
        &CASES[case.parse::<usize>()?],
        times.parse()?,
    );
    if side == "raw" {
        (case.raw)(&Raw::load(library)?, times);
        return Ok(());
    }
    Ok((case.safe)(context(library)?.bind()?, times)?)
}
