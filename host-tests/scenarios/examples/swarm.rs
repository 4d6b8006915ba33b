//! Runs the swarm on every core: `cargo run --release --example swarm FIRST END`.

use std::error::Error;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{env, panic, thread};

fn main() -> Result<(), Box<dyn Error>> {
    let numbers: Vec<u64> = env::args().skip(1).map(|it| it.parse()).collect::<Result<_, _>>()?;
    let [first, end] = numbers[..] else { return Err("usage: swarm FIRST END".into()) };
    let (seeds, failures, longest_ms) =
        (Mutex::new(first..end), AtomicU64::new(0), AtomicU64::new(0));
    let play = |seed| match panic::catch_unwind(|| fdsync_scenarios::swarm(seed)) {
        Ok(wait) => longest_ms.fetch_max(wait.as_millis(), Relaxed),
        Err(_) => {
            eprintln!("repeat it: cargo run --example swarm {seed} {}", seed + 1);
            failures.fetch_add(1, Relaxed)
        }
    };
    let next = || seeds.lock().ok()?.next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(seed) = next() {
                    play(seed);
                }
            });
        }
    });
    let (count, longest_ms) = (end.saturating_sub(first), longest_ms.into_inner());
    match failures.into_inner() {
        0 => println!("all {count} seeds hold, and converge within {longest_ms} ms"),
        failures => return Err(format!("{failures} of {count} seeds fail").into()),
    }
    Ok(())
}
