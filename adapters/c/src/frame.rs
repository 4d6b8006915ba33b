//! What the game's `start` and `step` see of a frame.

use std::ffi::c_void;

use fdsync_smol::math::Rng;
use fdsync_smol::{Frame, Seat, Seats, Setup};

use crate::boundary::{FdsyncBytes, bytes, call, fill, give, value};
use crate::game::{CWorld, FdsyncFrame};
use crate::result::FdsyncResult::{self, *};
use crate::result::{Fallible, NOTHING};
use crate::values::Bytes;

struct FrameContext<'a, 'b> {
    source: FrameSource<'a, 'b>,
    choices: Vec<(Seat, Bytes)>,
    commands: Vec<(Seat, Bytes)>,
}

enum FrameSource<'a, 'b> {
    Start(Rng),
    Step(&'a mut Frame<'b, CWorld>),
}

pub(crate) fn seat_bits(seats: Seats) -> u32 {
    seats.iter().map(|seat| 1 << seat.0).sum()
}

impl FdsyncFrame {
    pub(crate) fn lend_start<R>(
        setup: &Setup<'_, CWorld>,
        start: impl FnOnce(*mut Self) -> R,
    ) -> R {
        let (source, choices) = (FrameSource::Start(setup.rng()), setup.choices().collect());
        let mut inner = FrameContext { source, choices, commands: Vec::new() };
        let (rate, seats) = (setup.rate().into(), seat_bits(setup.seats()));
        let inner = inner.erased();
        start(&mut Self { id: 0, rate, seats, joined: seats, left: 0, inner, returned: 0 })
    }

    pub(crate) fn lend_step<R>(
        frame: &mut Frame<'_, CWorld>,
        step: impl FnOnce(*mut Self) -> R,
    ) -> R {
        let (choices, commands) = (Vec::from_iter(frame.joined()), frame.commands().collect());
        let (id, rate) = (frame.id().0, frame.rate().into());
        let joined = choices.iter().map(|&(seat, _)| seat).collect();
        let [seats, joined, left, returned] =
            [frame.seats(), joined, frame.left(), frame.returned()].map(seat_bits);
        let mut inner = FrameContext { source: FrameSource::Step(frame), choices, commands };
        step(&mut Self { id, rate, seats, joined, left, inner: inner.erased(), returned })
    }
}

impl<'a, 'b> FrameContext<'a, 'b> {
    fn erased(&mut self) -> *mut c_void {
        std::ptr::from_mut(self).cast()
    }

    unsafe fn of(frame: *const FdsyncFrame) -> Fallible<&'a mut Self> {
        unsafe { value(frame, "frame").map(|frame| &mut *frame.inner.cast()) }
    }

    fn step(&mut self) -> Fallible<&mut Frame<'b, CWorld>> {
        match &mut self.source {
            FrameSource::Step(frame) => Ok(frame),
            FrameSource::Start(_) => Err(FdsyncErrorState.because("only `step` can do that")),
        }
    }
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
        let input = u8::try_from(seat).ok().and_then(|seat| frame.input(Seat(seat)));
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
            FrameSource::Step(frame) if is_steady => frame.steady_rng(),
            FrameSource::Step(frame) => frame.rng(),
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
/// key from what happened and to whom: the same key a few frames away is the same effect.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_frame_emit(
    frame: *mut FdsyncFrame,
    key: u64,
    data: *const c_void,
    len: usize,
) -> FdsyncResult {
    call(|| unsafe {
        FrameContext::of(frame)?.step()?.emit(key, bytes(data, len, "data")?.into());
        Ok(())
    })
}

/// Makes this the last frame of the match. FDSYNC_EVENT_MATCH_ENDED will carry the outcome.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_frame_end(
    frame: *mut FdsyncFrame,
    outcome: *const c_void,
    len: usize,
) -> FdsyncResult {
    call(|| unsafe {
        FrameContext::of(frame)?.step()?.end(bytes(outcome, len, "outcome")?.into());
        Ok(())
    })
}
