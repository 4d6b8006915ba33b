//! The determinism checker, on worlds that a C game makes.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use fdsync_lab::determinism::{self, Checker, Player, Trial};
use fdsync_smol::{Frame, GameError, Setup, Simulation};
use serde::{Deserialize, Serialize};

use crate::boundary::{bytes, call, give, sized, value};
use crate::factory::Factory;
use crate::frame::{Audience, Playable};
use crate::game::{CGame, FdsyncGame};
use crate::options::{FdsyncOption, Options};
use crate::result::FdsyncResult::{self, *};
use crate::result::{Failure, Fallible};
use crate::values::{Bytes, Controls};

/// One seat in one frame of a check, lent to `play` for that call. A frame in which the player joins,
/// such as frame 0, carries their choice and no input or command.
#[repr(C)]
pub struct FdsyncMove {
    /// The frame that is about to be played.
    pub frame: u32,
    /// The player's seat.
    pub seat: u32,
    /// Seeded random bits to pick a move with.
    pub random: u64,
    /// The world before the frame, to read only. NULL before frame 0.
    pub world: *const c_void,
    /// The library's.
    pub inner: *mut c_void,
    /// Clear it for the player to leave, or to join late.
    pub is_present: bool,
}

/// A check of a game's determinism.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FdsyncCheck {
    /// Set it to sizeof(FdsyncCheck), and all that you do not use to zero.
    pub size: u32,
    /// How many frames are played, unless the game ends sooner. With 0, 1,000.
    pub frames: u32,
    /// The seed of the match and of the moves' `random`.
    pub seed: u64,
    /// Its `world` is not used.
    pub game: *const FdsyncGame,
    /// The caller's, and passed to the functions below. It may be NULL.
    pub user: *mut c_void,
    /// Makes a world, as the program does for a session. `start` or `load` follows.
    pub create: Option<unsafe extern "C" fn(user: *mut c_void) -> *mut c_void>,
    /// Frees one.
    pub destroy: Option<unsafe extern "C" fn(user: *mut c_void, world: *mut c_void)>,
    /// Says what a seat does in a frame, with the fdsync_move_ calls. With NULL nobody does anything.
    pub play: Option<unsafe extern "C" fn(user: *mut c_void, turn: *mut FdsyncMove)>,
    /// FDSYNC_ROOM_SEATS and FDSYNC_ROOM_RATE count.
    pub options: *const FdsyncOption,
    /// How many those are.
    pub option_count: usize,
}

/// A state, and the world that it was played in. One that is cloned or decoded has none yet.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct Checked {
    state: Bytes,
    #[serde(skip)]
    world: Option<Arc<CGame>>,
}

/// Unwinds out of the checker, whose games cannot fail.
fn or_stop<T>(game: &CGame, result: Result<T, GameError>) -> T {
    result.unwrap_or_else(|GameError| resume_unwind(Box::new(game.health.check())))
}

impl Clone for Checked {
    fn clone(&self) -> Self {
        Self { state: self.state.clone(), world: None }
    }

    /// This is a rollback, so the same world loads the state.
    fn clone_from(&mut self, saved: &Self) {
        self.state = saved.state.clone();
    }
}

impl Simulation for Checked {
    type Input = Controls;
    type Command = Bytes;
    type Effect = Bytes;
    type Assets = Arc<CGame>;
    type Choice = Bytes;
    type Outcome = Bytes;

    const NAME: &'static str = "C game";

    fn start(setup: &Setup<'_, Self>, game: &Arc<CGame>) -> Self {
        let world = or_stop(game, game.instance());
        let state = or_stop(&world, world.start(setup).and_then(|()| world.state()));
        Self { state, world: Some(world) }
    }

    fn step(&mut self, frame: &mut Frame<'_, Self>, game: &Arc<CGame>) {
        let world = self.world.get_or_insert_with(|| or_stop(game, game.instance()));
        let stepped = world.restore(&self.state).and_then(|()| world.step(frame));
        self.state = or_stop(world, stepped.and_then(|()| world.state()));
    }
}

impl Playable for Checked {
    fn emit(frame: &mut Frame<'_, Self>, key: u64, data: Bytes, audience: Audience) -> Fallible {
        audience.require_everyone().map(|()| frame.emit(key, data))
    }

    fn end(frame: &mut Frame<'_, Self>, outcome: Bytes) -> Fallible {
        frame.end(outcome);
        Ok(())
    }
}

fn explain(failure: determinism::Failure) -> Failure {
    const LISTED: usize = 8;
    let determinism::Failure::Diverged { frame, trial, differences } = failure else {
        return FdsyncErrorArgument.because(failure);
    };
    let cause = match trial {
        Trial::SecondInstance => "a global, a clock, an address, or memory that is never set",
        Trial::Rollback => "something that `step` reads and `load` does not put back",
        _ => "something that `step` reads and `save` leaves out",
    };
    let listed = String::from_iter(differences.iter().take(LISTED).map(|it| format!("  {it}\n")));
    let told = format_args!("frame {frame} differs {trial}\n{listed}The usual cause is {cause}.");
    FdsyncErrorDiverged.because(told)
}

/// Plays a game straight through with no network, and plays the same moves again: in a second world,
/// with a rollback before each frame, and with each frame in a new world that has loaded the last.
///
/// FDSYNC_ERROR_DIVERGED if a state differs. The message has the frame, the trial and the first
/// offsets that differ. Otherwise `last_frame`, which may be NULL, gets the last that was checked.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_check(
    check: *const FdsyncCheck,
    last_frame: *mut u32,
) -> FdsyncResult {
    call(|| unsafe {
        let check = sized(check, "check")?;
        let options = Options::new(check.options, check.option_count)?;
        let factory = Factory::new(check.user, check.create, check.destroy)?;
        let game = CGame::new(check.game, options.max_snapshot()?)?.with_factory(factory);
        let frames = if check.frames == 0 { 1000 } else { check.frames };
        let checker = Checker::new(options.settings()?).with_frames(frames).with_seed(check.seed);
        let play = |player: &mut Player<'_, Checked>| {
            let world = player.state.and_then(|state| state.world.as_ref());
            let mut lent = FdsyncMove {
                frame: player.frame.0,
                seat: player.seat.0.into(),
                random: player.rng.next_u64(),
                world: world.map_or(std::ptr::null(), |world| world.world()),
                inner: std::ptr::from_mut(player).cast(),
                is_present: true,
            };
            check.play.inspect(|play| play(check.user, &mut lent));
            player.is_present = lent.is_present;
        };
        let passed = match catch_unwind(AssertUnwindSafe(|| checker.check(&game, play))) {
            Ok(verdict) => verdict.map_err(explain)?,
            Err(stop) => return *stop.downcast().unwrap_or_else(|panic| resume_unwind(panic)),
        };
        give(last_frame, passed.last_frame.0);
        Ok(())
    })
}

unsafe fn with_move(
    lent: *mut FdsyncMove,
    (data, len): (*const c_void, usize),
    set: impl FnOnce(&mut Player<'_, Checked>, Bytes),
) -> FdsyncResult {
    call(|| unsafe {
        set(&mut *value(lent, "turn")?.inner.cast(), bytes(data, len, "data")?.into());
        Ok(())
    })
}

/// Gives the seat an input for this frame, as fdsync_input would.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_move_input(
    turn: *mut FdsyncMove,
    held: *const c_void,
    len: usize,
    taps: u32,
) -> FdsyncResult {
    unsafe { with_move(turn, (held, len), |player, held| player.input = Controls { held, taps }) }
}

/// Adds a command that lands in this frame. A seat's have up to 64 KiB together.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_move_command(
    turn: *mut FdsyncMove,
    data: *const c_void,
    len: usize,
) -> FdsyncResult {
    unsafe { with_move(turn, (data, len), |player, command| player.commands.push(command)) }
}

/// Gives what the player has chosen, which counts in a frame in which they join.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_move_choose(
    turn: *mut FdsyncMove,
    choice: *const c_void,
    len: usize,
) -> FdsyncResult {
    unsafe { with_move(turn, (choice, len), |player, choice| player.choice = choice) }
}
