//! Runs the swarm on every core: `cargo run --release --example swarm FIRST END`.

use std::error::Error;
use std::sync::Mutex;
use std::{env, panic, thread};

fn main() -> Result<(), Box<dyn Error>> {
    let numbers: Vec<u64> = env::args().skip(1).map(|it| it.parse()).collect::<Result<_, _>>()?;
    let [first, end] = numbers[..] else { return Err("usage: swarm FIRST END".into()) };
    let (seeds, failures) = (Mutex::new(first..end), Mutex::new(0));
    let next = || seeds.lock().ok()?.next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(seed) = next() {
                    if panic::catch_unwind(|| fdsync_scenarios::swarm(seed)).is_err() {
                        eprintln!("repeat it: cargo run --example swarm {seed} {}", seed + 1);
                        failures.lock().into_iter().for_each(|mut count| *count += 1);
                    }
                }
            });
        }
    });
    match failures.into_inner()? {
        0 => println!("all {} seeds hold", end.saturating_sub(first)),
        count => return Err(format!("{count} seeds fail").into()),
    }
    Ok(())
}
