//! Runs the swarm on every core: `cargo run --release --example swarm FIRST END`.

use std::error::Error;
use std::sync::Mutex;
use std::{env, iter, panic, thread};

use fdsync_core::Span;

fn main() -> Result<(), Box<dyn Error>> {
    let numbers: Vec<u64> = env::args().skip(1).map(|it| it.parse()).collect::<Result<_, _>>()?;
    let seeds = match numbers[..] {
        [first, end] if first < end => Mutex::new(first..end),
        _ => return Err("usage: swarm FIRST END, with END greater than FIRST".into()),
    };
    let cores = thread::available_parallelism()?.get();
    let work = || Vec::from_iter(iter::from_fn(|| seeds.lock().ok()?.next()).map(play));
    let waits = thread::scope(|scope| {
        let workers = Vec::from_iter((0..cores).map(|_| scope.spawn(work)));
        Vec::from_iter(workers.into_iter().flat_map(|it| it.join().expect("`play` catches panics")))
    });
    let (count, failures) = (waits.len(), waits.iter().filter(|wait| wait.is_none()).count());
    if failures > 0 {
        return Err(format!("{failures} of {count} seeds fail").into());
    }
    let longest_ms = waits.into_iter().flatten().fold(Span::ZERO, Ord::max).as_millis();
    println!("all {count} seeds hold, and converge within {longest_ms} ms");
    Ok(())
}

/// How long its members took to converge. Nothing if it broke a rule.
fn play(seed: u64) -> Option<Span> {
    let wait = panic::catch_unwind(|| fdsync_scenarios::swarm(seed));
    wait.inspect_err(|_| eprintln!("repeat it: cargo run --example swarm {seed} {}", seed + 1)).ok()
}
