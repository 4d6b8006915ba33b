//! What the `start`, `step` and `predict` of a game or a world see of a frame.

use std::ffi::{c_char, c_void};

use fdsync_smol::math::{Rng, WideVec3};
use fdsync_smol::{EntityId, Frame, GameSpec, Past, PredictedGroup, Seat, Seats, Setup};

use crate::boundary::{FdsyncBytes, bytes, call, fill, give, text, value};
use crate::entity::{CEntity, EntityLoan};
use crate::result::FdsyncResult::{self, *};
use crate::result::{Fallible, NOTHING};
use crate::values::{Bytes, Controls};

/// Stands for no seat.
pub const FDSYNC_NO_SEAT: u32 = 0xffff_ffff;

/// The seat is in the frame's `seats`.
pub const FDSYNC_SEAT_PRESENT: u32 = 1;
/// It is in `joined`.
pub const FDSYNC_SEAT_JOINED: u32 = 2;
/// It is in `left`.
pub const FDSYNC_SEAT_LEFT: u32 = 4;
/// It is in `returned`.
pub const FDSYNC_SEAT_RETURNED: u32 = 8;

/// One logic frame, lent to `start`, `step` or `predict` for that call. Sets of seats have bit N for
/// seat N. In a world with more than 32, ask fdsync_frame_seat.
#[repr(C)]
pub struct FdsyncFrame {
    /// Its number: 0 in `start`.
    pub id: u32,
    /// Logic frames a second.
    pub rate: u32,
    /// The seats whose players are in the match.
    pub seats: u32,
    /// Those who enter the match in this frame, or return to it. In `start`, everyone.
    pub joined: u32,
    /// Those who were in the frame before and are not in this one.
    pub left: u32,
    /// The library's.
    pub inner: *mut c_void,
    /// Those of `joined` who are the user that had their seat last in this match.
    pub returned: u32,
    /// In `predict`, the seat of the player. Otherwise FDSYNC_NO_SEAT.
    pub own_seat: u32,
}

/// Who is told of an effect.
pub(crate) enum Audience {
    Everyone,
    Near(WideVec3),
    Seeing(EntityId),
}

impl Audience {
    pub(crate) fn require_everyone(&self) -> Fallible {
        match self {
            Self::Everyone => Ok(()),
            _ => Err(FdsyncErrorState.because("only a world's effects have an audience")),
        }
    }
}

/// A game or a world, whose players give bytes.
pub(crate) trait Playable:
    GameSpec<Input = Controls, Command = Bytes, Choice = Bytes>
{
    fn emit(frame: &mut Frame<'_, Self>, key: u64, data: Bytes, audience: Audience) -> Fallible;
    fn end(frame: &mut Frame<'_, Self>, outcome: Bytes) -> Fallible;
}

/// A frame with its game's type hidden.
pub(crate) trait AnyFrame {
    fn controls(&self, seat: Seat) -> Option<&Controls>;
    fn random(&mut self, is_steady: bool) -> &mut Rng;
    fn emit_to(&mut self, key: u64, data: Bytes, audience: Audience) -> Fallible;
    fn end_match(&mut self, outcome: Bytes) -> Fallible;
}

impl<S: Playable> AnyFrame for Frame<'_, S> {
    fn controls(&self, seat: Seat) -> Option<&Controls> {
        self.input(seat)
    }

    fn random(&mut self, is_steady: bool) -> &mut Rng {
        if is_steady { self.steady_rng() } else { self.rng() }
    }

    fn emit_to(&mut self, key: u64, data: Bytes, audience: Audience) -> Fallible {
        S::emit(self, key, data, audience)
    }

    fn end_match(&mut self, outcome: Bytes) -> Fallible {
        S::end(self, outcome)
    }
}

/// The entities that come with a world's frame.
pub(crate) enum FrameEntities<'a, 'b> {
    None,
    Past(&'a Past<'b, CEntity>),
    Group(&'a mut PredictedGroup<'b, CEntity>),
}

pub(crate) struct FrameContext<'a, 'b> {
    source: FrameSource<'a>,
    /// In the order of the FDSYNC_SEAT_ flags.
    seats: [Seats; 4],
    choices: Vec<(Seat, Bytes)>,
    commands: Vec<(Seat, Bytes)>,
    pub(crate) entities: FrameEntities<'a, 'b>,
    pub(crate) lent_group: EntityLoan,
    pub(crate) lent_others: EntityLoan,
    verdict: Fallible,
}

enum FrameSource<'a> {
    Start(Rng),
    Step(&'a mut dyn AnyFrame),
}

/// Of the first 32.
pub(crate) fn seat_bits(seats: Seats) -> u32 {
    seats.iter().filter_map(|seat| 1_u32.checked_shl(seat.0.into())).sum()
}

/// It fails if the function called fdsync_frame_fail.
pub(crate) fn lend_start<S: Playable>(
    setup: &Setup<'_, S>,
    start: impl FnOnce(*mut FdsyncFrame),
) -> Fallible {
    let seats = [setup.seats(), setup.seats(), Seats::NONE, Seats::NONE];
    let context = FrameContext::new(FrameSource::Start(setup.rng()), seats);
    FrameContext { choices: setup.choices().collect(), ..context }.lend(0, setup.rate(), start)
}

/// Likewise.
pub(crate) fn lend_step<S: Playable>(
    frame: &mut Frame<'_, S>,
    entities: FrameEntities<'_, '_>,
    step: impl FnOnce(*mut FdsyncFrame),
) -> Fallible {
    let (choices, commands) = (Vec::from_iter(frame.joined()), frame.commands().collect());
    let joined = choices.iter().map(|&(seat, _)| seat).collect();
    let seats = [frame.seats(), joined, frame.left(), frame.returned()];
    let (id, rate) = (frame.id().0, frame.rate());
    let context = FrameContext::new(FrameSource::Step(frame), seats);
    FrameContext { choices, commands, entities, ..context }.lend(id, rate, step)
}

impl<'a> FrameContext<'a, '_> {
    fn new(source: FrameSource<'a>, seats: [Seats; 4]) -> Self {
        let (choices, commands, lent_group, lent_others) = Default::default();
        let (entities, verdict) = (FrameEntities::None, Ok(()));
        Self { source, seats, choices, commands, entities, lent_group, lent_others, verdict }
    }

    fn lend(mut self, id: u32, rate: u8, function: impl FnOnce(*mut FdsyncFrame)) -> Fallible {
        let [seats, joined, left, returned] = self.seats.map(seat_bits);
        let own_seat = match &self.source {
            FrameSource::Step(frame) if matches!(self.entities, FrameEntities::Group(_)) => {
                self.seats[0].iter().find(|&seat| frame.controls(seat).is_some())
            }
            _ => None,
        };
        let own_seat = own_seat.map_or(FDSYNC_NO_SEAT, |seat| seat.0.into());
        let (rate, inner) = (rate.into(), std::ptr::from_mut(&mut self).cast());
        function(&mut FdsyncFrame { id, rate, seats, joined, left, inner, returned, own_seat });
        self.verdict
    }

    pub(crate) unsafe fn of(frame: *const FdsyncFrame) -> Fallible<&'a mut Self> {
        unsafe { value(frame, "frame").map(|frame| &mut *frame.inner.cast()) }
    }

    pub(crate) fn step(&mut self) -> Fallible<&mut dyn AnyFrame> {
        match &mut self.source {
            FrameSource::Step(frame) => Ok(*frame),
            FrameSource::Start(_) => Err(FdsyncErrorState.because("only `step` can do that")),
        }
    }
}

/// The FDSYNC_SEAT_ flags of any seat.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_frame_seat(frame: *const FdsyncFrame, seat: u32) -> u32 {
    let mut flags = 0;
    call(|| {
        let (sets, seat) = (unsafe { FrameContext::of(frame) }?.seats, u8::try_from(seat));
        let all = [FDSYNC_SEAT_PRESENT, FDSYNC_SEAT_JOINED, FDSYNC_SEAT_LEFT, FDSYNC_SEAT_RETURNED];
        let own =
            sets.iter().zip(all).filter(|(set, _)| seat.is_ok_and(|it| set.contains(Seat(it))));
        flags = own.map(|(_, flag)| flag).sum();
        Ok(())
    });
    flags
}

/// Copies what a seat holds in this frame to `buffer`, cut or padded with zeros to `size`, and its
/// taps to `taps`, which may be NULL. FDSYNC_NONE, with all zero, if the seat is not in `seats`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_frame_input(
    frame: *const FdsyncFrame,
    seat: u32,
    buffer: *mut c_void,
    size: usize,
    taps: *mut u32,
) -> FdsyncResult {
    call(|| unsafe {
        let frame = FrameContext::of(frame)?.step()?;
        let input = u8::try_from(seat).ok().and_then(|seat| frame.controls(Seat(seat)));
        fill(buffer, size, input.map_or(&[], |input| &input.held.0))?;
        give(taps, input.map_or(0, |input| input.taps));
        input.map(drop).ok_or(NOTHING)
    })
}

/// Copies what a seat readied up with to `buffer`, cut or padded with zeros to `size`.
/// FDSYNC_NONE, with all zero, if the seat is not in `joined`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_frame_choice(
    frame: *const FdsyncFrame,
    seat: u32,
    buffer: *mut c_void,
    size: usize,
) -> FdsyncResult {
    call(|| unsafe {
        let choice =
            FrameContext::of(frame)?.choices.iter().find(|(of, _)| u32::from(of.0) == seat);
        fill(buffer, size, choice.map_or(&[], |(_, choice)| &choice.0))?;
        choice.map(drop).ok_or(NOTHING)
    })
}

/// Gives one of the commands that land in this frame, counted from 0, or FDSYNC_NONE past the last.
/// Its bytes are valid as long as the frame. They come from a player, so check their length.
/// `seat` and `command` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_frame_command(
    frame: *const FdsyncFrame,
    index: usize,
    seat: *mut u32,
    command: *mut FdsyncBytes,
) -> FdsyncResult {
    call(|| unsafe {
        let (sender, bytes) = FrameContext::of(frame)?.commands.get(index).ok_or(NOTHING)?;
        give(seat, sender.0.into());
        give(command, FdsyncBytes::of(Some(&bytes.0)));
        Ok(())
    })
}

unsafe fn draw(frame: *mut FdsyncFrame, limit: u32, is_steady: bool) -> u32 {
    let mut number = 0;
    call(|| {
        let rng = match &mut unsafe { FrameContext::of(frame) }?.source {
            FrameSource::Start(rng) => rng,
            FrameSource::Step(frame) => frame.random(is_steady),
        };
        number = if limit == 0 { rng.next_u32() } else { rng.below(limit) };
        Ok(())
    });
    number
}

/// A random number below `limit`, or of 32 bits if that is 0. It is the same for every player, and
/// comes from the match's seed, the frame and its inputs, so nobody can know it ahead.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_frame_random(frame: *mut FdsyncFrame, limit: u32) -> u32 {
    unsafe { draw(frame, limit, false) }
}

/// As fdsync_frame_random, from the seed and the frame alone, so a misprediction does not change
/// it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_frame_steady_random(frame: *mut FdsyncFrame, limit: u32) -> u32 {
    unsafe { draw(frame, limit, true) }
}

/// Tells the game loop of a sound or the like, once, however often the frame is simulated. Make the
/// key from what happened and to whom: the same key a few frames away is the same effect. A
/// world's has up to 47 bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_frame_emit(
    frame: *mut FdsyncFrame,
    key: u64,
    data: *const c_void,
    len: usize,
) -> FdsyncResult {
    call(|| unsafe {
        let data = bytes(data, len, "data")?.into();
        FrameContext::of(frame)?.step()?.emit_to(key, data, Audience::Everyone)
    })
}

/// Makes this the last frame of the match. FDSYNC_EVENT_MATCH_ENDED will carry the outcome. A
/// world's has up to 47 bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_frame_end(
    frame: *mut FdsyncFrame,
    outcome: *const c_void,
    len: usize,
) -> FdsyncResult {
    call(|| unsafe {
        FrameContext::of(frame)?.step()?.end_match(bytes(outcome, len, "outcome")?.into())
    })
}

/// Says that the function cannot go on, as when it has caught an exception. Return after it. A
/// session then ends with FDSYNC_ERROR_GAME and this message, and a world's room is closed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_frame_fail(
    frame: *mut FdsyncFrame,
    message: *const c_char,
) -> FdsyncResult {
    call(|| unsafe {
        let (frame, message) = (FrameContext::of(frame)?, text(message, "message"));
        frame.verdict = Err(FdsyncErrorGame.because(message.as_deref().unwrap_or("it failed")));
        message.map(drop)
    })
}
