//! Times several matches in turns, so that a busy machine slows them all alike.

use std::time::Duration;

use anyhow::Result;
use fdsync_core::{Span, millis};

use super::game::Tally;
use crate::meter;

const TURN: Span = millis(250);

/// A match of four players.
pub trait Runner {
    fn run_for(&mut self, span: Span) -> Result<()>;

    /// How far the players have come, added up.
    fn frames(&self) -> u64;
}

/// What a match has cost all its players, over any number of seeds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub frames: u64,
    pub time: Duration,
    pub tally: Tally,
}

impl Cost {
    pub fn per_frame(&self, count: u64) -> f64 {
        count as f64 / self.frames as f64
    }

    pub fn millis_per_frame(&self) -> f64 {
        self.time.as_secs_f64() * 1e3 / self.frames as f64
    }
}

/// Adds the cost of `length`, after `warm_up`, to that of each runner.
pub fn run(
    entrants: &mut [(Box<dyn Runner>, &mut Cost)],
    warm_up: Span,
    length: Span,
) -> Result<()> {
    for (runner, _) in entrants.iter_mut() {
        runner.run_for(warm_up)?;
    }
    for _ in 0..length.as_micros() / TURN.as_micros() {
        for (runner, cost) in entrants.iter_mut() {
            let before: u64 = runner.frames();
            let (outcome, time): (Result<()>, Duration) =
                meter::time(|| cost.tally.during(|| runner.run_for(TURN)));
            outcome?;
            cost.time += time;
            cost.frames += runner.frames() - before;
        }
    }
    Ok(())
}
