//! Runs jobs side by side, where their figures do not depend on an idle machine.

use std::sync::Mutex;
use std::thread;

use anyhow::Result;

/// As [`on_threads`], with one for each core.
pub fn on_every_core<J: Send, R: Send>(
    jobs: impl IntoIterator<Item = J>,
    work: impl Fn(J) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    on_threads(thread::available_parallelism()?.get(), jobs, work)
}

/// The jobs begin in their order, which is also that of the results.
pub fn on_threads<J: Send, R: Send>(
    threads: usize,
    jobs: impl IntoIterator<Item = J>,
    work: impl Fn(J) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let jobs = Vec::from_iter(jobs);
    let mut results = Vec::from_iter(jobs.iter().map(|_| None));
    let queue = Mutex::new(jobs.into_iter().zip(&mut results));
    let next = || queue.lock().expect("nothing panics with the lock").next();
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                while let Some((job, result)) = next() {
                    *result = Some(work(job));
                }
            });
        }
    });
    results.into_iter().flatten().collect()
}

#[test]
fn results_keep_the_order_of_the_jobs_and_one_failure_fails_all() {
    let both_run = std::sync::Barrier::new(2);
    let double = |number: u8| {
        both_run.wait();
        Ok(2 * number)
    };
    assert_eq!(on_threads(2, [1, 2, 3, 4], double).unwrap(), [2, 4, 6, 8]);
    assert!(on_every_core([1_u32, 300], |number| Ok(u8::try_from(number)?)).is_err());
}
