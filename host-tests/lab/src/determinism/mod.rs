//! Finds game logic that would desync, in one call from a test.
//!
//! The game is played once straight through. Then each [`Trial`] plays the same moves, and must
//! serialize to the same bytes after every frame.
//!
//! ```
//! use fdsync_core::{Frame, Game, RoomSettings};
//! use fdsync_lab::determinism::Checker;
//!
//! #[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
//! struct Race([u32; 4]);
//!
//! impl Game for Race {
//!     type Input = bool;
//!     const NAME: &'static str = "race 1";
//!
//!     fn step(&mut self, frame: &mut Frame<'_, Self>) {
//!         frame.inputs().for_each(|(seat, &runs)| self.0[seat.index()] += u32::from(runs));
//!     }
//! }
//!
//! let checker = Checker::new(RoomSettings::new(4)).with_frames(300);
//! let passed = checker.check::<Race>(&(), |player| player.input = player.rng.chance(1, 2))?;
//! assert!(passed.warnings.is_empty());
//! # Ok::<(), fdsync_lab::determinism::Failure>(())
//! ```

mod findings;
mod lints;
mod reference;
mod script;
mod stepper;
#[cfg(test)]
mod tests;
mod trial;

use std::io::Write;
use std::time::{Duration, Instant};

use fdsync_core::math::Rng;
use fdsync_core::{FrameId, RoomSettings, Simulation};

pub use findings::{Failure, Passed, Warning};
use lints::Lints;
use reference::{Encoder, ReferenceFrame};
use script::FrameMoves;
pub use script::Player;
use stepper::Stepper;
pub use trial::Trial;
use trial::TrialRun;

pub use crate::fields::hazards::Hazard;

/// How many frames the straight run gets ahead of the trials.
const STRETCH: usize = 100;
/// A stretch ends sooner once its frames take this much memory.
const STRETCH_BYTES: usize = 32 << 20;
/// The trials run at least this far behind, so that a clock in milliseconds has moved.
const PAUSE: Duration = Duration::from_millis(5);

/// Checks 1,000 frames of a game of two players. `play` is called for each seat in each frame.
///
/// [`Checker`] has the options, and says more.
pub fn check<S: Simulation>(
    assets: &S::Assets,
    play: impl FnMut(&mut Player<'_, S>),
) -> Result<Passed, Failure> {
    Checker::new(RoomSettings::new(2)).check(assets, play)
}

/// A determinism check with options.
#[derive(Clone, Copy, Debug)]
pub struct Checker {
    settings: RoomSettings,
    frames: u32,
    seed: u64,
    allows_floats: bool,
}

impl Checker {
    /// A check with the seats and the rate of these settings.
    pub const fn new(settings: RoomSettings) -> Self {
        Self { settings, frames: 1000, seed: 0, allows_floats: false }
    }

    /// How many frames are played, unless the game ends sooner: 1,000 by default.
    pub const fn with_frames(mut self, frames: u32) -> Self {
        self.frames = frames;
        self
    }

    /// The seed of the match and of [`Player::rng`]: 0 by default.
    pub const fn with_seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Says that the floats in the state are meant, so that they are not warned of.
    ///
    /// They are still compared bit for bit, and a NaN is still warned of, since its bits differ
    /// between machines.
    pub const fn allow_floats(mut self) -> Self {
        self.allows_floats = true;
        self
    }

    /// Plays the game, and fails at the first frame in which a trial differs. `play` is called
    /// once for each seat in each frame, and need not be deterministic itself.
    ///
    /// Warnings also go to standard error, where the test harness does not hide them.
    pub fn check<S: Simulation>(
        self,
        assets: &S::Assets,
        play: impl FnMut(&mut Player<'_, S>),
    ) -> Result<Passed, Failure> {
        let mut lints = Lints::default();
        let verdict = self.run(assets, play, &mut lints);
        let warnings = lints.warnings(self.allows_floats);
        for warning in &warnings {
            // `Passed` has them too, so a closed stream loses nothing.
            _ = writeln!(std::io::stderr(), "warning: {}: {warning}", S::NAME);
        }
        verdict.map(|last_frame| Passed { last_frame, warnings })
    }

    /// Returns the last frame that was checked.
    fn run<S: Simulation>(
        self,
        assets: &S::Assets,
        mut play: impl FnMut(&mut Player<'_, S>),
        lints: &mut Lints,
    ) -> Result<FrameId, Failure> {
        self.settings.check().map_err(Failure::Settings)?;
        let mut stepper = Stepper::new(self.settings, self.seed, assets);
        let (mut rng, mut encoder) = (Rng::new(self.seed), Encoder::default());
        let mut trial_runs = Trial::ALL.map(TrialRun::new);
        let (mut state, mut stretch) = (None, Vec::<ReferenceFrame<S>>::new());
        let mut moves = FrameMoves::before_the_match(self.settings.seats());
        let mut frame = FrameId(0);
        loop {
            moves = moves.next(frame, state.as_ref(), &mut rng, &mut play)?;
            let newest = stepper.play(state.take(), &moves)?;
            let played_at = Instant::now();
            let is_last = newest.1.is_some() || frame.0 == self.frames;
            let reference =
                ReferenceFrame::record(moves.clone(), &newest, is_last, &mut encoder, lints)?;
            let is_large = reference.is_large();
            stretch.push(reference);

            let held_bytes: usize = stretch.iter().map(ReferenceFrame::held_bytes).sum();
            if is_last || is_large || stretch.len() == STRETCH || held_bytes >= STRETCH_BYTES {
                std::thread::sleep(PAUSE.saturating_sub(played_at.elapsed()));
                for reference in stretch.drain(..) {
                    for trial_run in &mut trial_runs {
                        trial_run.follow(&mut stepper, &mut encoder, &reference, &newest)?;
                    }
                }
            }
            if is_last {
                return Ok(frame);
            }
            (state, frame) = (Some(newest.0), frame + 1);
        }
    }
}
