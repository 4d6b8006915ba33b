//! The calls that play a recording.

use fdsync_smol::{FrameId, ReplayError, ReplayInfo, Status};

use crate::boundary::give;
use crate::event::FdsyncEventType::{FdsyncEventEffectConfirmed, FdsyncEventEffectPredicted};
use crate::event::OwnedEvent;
use crate::handles::FdsyncSession;
use crate::result::FdsyncResult::{self, FdsyncErrorState};
use crate::result::{Fallible, NOTHING};
use crate::session::{SessionSource, SessionState, with};
use crate::update::FdsyncView;

/// A tail of zeros is only a file that was cut off.
fn unless_damaged(has_played: bool, info: &ReplayInfo) -> Result<bool, ReplayError> {
    match info.damage.filter(|it| !has_played && !it.is_zero_tail) {
        Some(damage) => Err(ReplayError::Damaged { offset: damage.offset }),
        None => Ok(has_played),
    }
}

impl SessionState {
    /// Goes to a frame, or with none to the next.
    unsafe fn play(&mut self, target: Option<FrameId>, view: *mut FdsyncView) -> Fallible {
        let (played, frame) = match &mut self.source {
            SessionSource::Replay(replay, game) => {
                let mut effects = Vec::new();
                let played = match target {
                    Some(frame) => replay.seek(frame).map(|_| true),
                    None => replay.step(|key, effect| effects.push((key, effect))),
                };
                let played = played.and_then(|it| unless_damaged(it, replay.info()));
                let played = played.map_err(|error| replay.reader().source().explain(error));
                let frame = replay.frame().map(|it| (it.id(), it.hash()));
                self.confirmed = frame.filter(|_| matches!(played, Ok(true))).into_iter().collect();
                self.states.fill(replay.state().and_then(|_| game.state().ok()));
                let (frame, _) = frame.unwrap_or_default();
                self.events.clear();
                for (key, effect) in effects.into_iter().filter(|_| played.is_ok()) {
                    let told =
                        [FdsyncEventEffectPredicted.alone(), FdsyncEventEffectConfirmed.at(frame)];
                    let with_effect =
                        |event| OwnedEvent { key, data: Some(effect.clone()), ..event };
                    self.events.extend(told.map(with_effect));
                }
                (played, frame)
            }
            SessionSource::WorldReplay(replay) => {
                let played = match target {
                    Some(frame) => replay.seek(frame).map(|()| true),
                    None => replay.step(),
                };
                let played = played.and_then(|it| unless_damaged(it, replay.info()));
                let played = played.map_err(|error| replay.reader().source().explain(error));
                (played, replay.frame().unwrap_or_default())
            }
            _ => return Err(FdsyncErrorState.because("the session is no replay")),
        };
        unsafe { give(view, FdsyncView::new(Status::Playing, frame, &self.states)) };
        self.health.check()?;
        if played? { Ok(()) } else { Err(NOTHING) }
    }
}

/// Plays a replay's next frame and leaves the game's world at it, or a world's next update.
/// FDSYNC_NONE once there is none and every recorded hash has been matched, also in a file that was
/// cut off. A damaged one gives FDSYNC_ERROR_BAD_FILE after its last good frame. `view` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_replay_step(
    session: *mut FdsyncSession,
    view: *mut FdsyncView,
) -> FdsyncResult {
    unsafe { with(session, |inner| inner.play(None, view)) }
}

/// Goes to a frame of a replay, or to the nearest one that it has. `view` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_replay_seek(
    session: *mut FdsyncSession,
    frame: u32,
    view: *mut FdsyncView,
) -> FdsyncResult {
    unsafe { with(session, |inner| inner.play(Some(FrameId(frame)), view)) }
}
