//! A client's clock of frames, steered so that its inputs reach the room a little early.
//!
//! The room says where its timeline is. Adding the round trip gives where it will be when an input
//! sent now arrives. That does not depend on the client's own corrections, so it cannot oscillate.

use super::delay::DelayPolicy;
use super::load::Load;
use super::local::Due;
use crate::ids::FrameId;
use crate::inputs::timeline::Position;
use crate::math::Fixed;
use crate::time::{Instant, Span, secs};
use crate::trace::trace;

/// How early an input arrives at least: two of its three copies may then be lost.
const LEAST_MARGIN: Position = Position::sixteenths(40);
/// Further behind than this, the clock jumps and extra frames are simulated.
const FAR_BEHIND: Position = Position::frames(3);
/// Further ahead than this, it stands still.
const FAR_AHEAD: Position = Position::frames(4);
/// Otherwise a tick is stretched or shrunk by at most one part in this many.
const STRETCH: u16 = 25;
/// The margin covers this much time between two rendered frames. For more, inputs are sent ahead.
const COVERED_GAP: Position = Position::sixteenths(24);
/// Which is enough for 10 rendered frames a second at any rate.
const MAX_AHEAD: Position = Position::frames(14);
/// The most that a game can ask for. A delay that is longer for no reason is played off at once.
const MAX_EASED_DELAY: u32 = 30;
const ONE: Position = Position::frames(1);

/// What the link has measured.
#[derive(Clone, Copy)]
pub(crate) struct PathQuality {
    pub(crate) rtt: Span,
    pub(crate) jitter: Span,
    /// How many datagrams in a row may be lost without an input being late.
    pub(crate) losses_to_cover: u32,
}

pub(crate) struct Pacer {
    rate: u8,
    pub(crate) policy: DelayPolicy,
    load: Load,
    /// The input for a frame is sent when this passes it. It starts with the room's first packet.
    clock: Option<Position>,
    /// The frame of `clock`, kept because the division is slow on a microcontroller.
    input_frame: FrameId,
    read_at: Instant,
    /// The timeline as an input would find it on arrival, less the local clock.
    offset: Position,
    /// The latest measurement of that. Earlier ones may have sat in a socket's buffer.
    reported: Option<Position>,
    estimated_at: FrameId,
    /// How many measurements in a row were far above the estimate, or, if negative, below.
    surprises: i8,
    margin: Position,
    max_margin: Position,
    /// How much further ahead it runs, to be level with players who are further from the room, and
    /// what that eases towards.
    lead: Position,
    pub(crate) wanted_lead: Position,
    delay: u32,
    wanted_delay: u32,
    /// Time for which the clock has stood still and which is not yet counted in ticks.
    held: Position,
    /// The match was halted, and the timeline has not reached the clock since.
    is_resuming: bool,
}

/// What became due.
#[derive(Default)]
pub(crate) struct Ticks {
    pub(crate) due: u32,
    /// Those that did not happen, since the match has fallen behind the clock.
    pub(crate) held: u32,
}

impl Pacer {
    pub(crate) fn new(rate: u8, window: u32, policy: DelayPolicy, is_start: bool) -> Self {
        // Whoever needs more margin than the others runs ahead of them, within its window.
        let max_margin = Position::frames((window / 2).clamp(4, 12));
        Self {
            rate,
            policy,
            load: Load::default(),
            clock: None,
            input_frame: FrameId(0),
            read_at: Instant::ZERO,
            offset: Position::ZERO,
            reported: None,
            estimated_at: FrameId(0),
            surprises: 0,
            // While the link is unknown, a wide margin costs nothing if everyone has it.
            margin: if is_start { max_margin } else { LEAST_MARGIN },
            max_margin,
            lead: Position::ZERO,
            wanted_lead: Position::ZERO,
            delay: 0,
            wanted_delay: 0,
            held: Position::ZERO,
            is_resuming: false,
        }
    }

    pub(crate) fn handle_position(&mut self, now: Instant, position: Position, rtt: Span) {
        self.reported =
            Some(position + Position::covered_in(rtt, self.rate) - Position::at(now, self.rate));
    }

    pub(crate) fn delay(&self) -> u32 {
        self.delay
    }

    /// Where the clock would be at `now`, unless it stands still for a pause.
    pub(crate) fn position(&self, now: Instant) -> Option<Position> {
        let elapsed = if self.is_resuming { Span::ZERO } else { now - self.read_at };
        Some(self.clock? + Position::covered_in(elapsed, self.rate))
    }

    /// The frames whose inputs are to be sent.
    pub(crate) fn due(&self) -> Due {
        let now = self.input_frame;
        let lead = Position::covered_in(self.load.gap(), self.rate) - COVERED_GAP;
        let clock = self.clock.filter(|_| lead > Position::ZERO && !self.is_resuming);
        let ahead = clock.map_or(now, |clock| (clock + lead.min(MAX_AHEAD)).frame());
        // The least margin leaves the frame before half a frame to spare.
        Due { in_time: now - 1, now, ahead }
    }

    pub(crate) fn note_advance(&mut self, now: Instant, has_rolled_back: bool) {
        let is_ahead = self.clock.is_some_and(|clock| clock - self.aim(now) > ONE);
        self.load.note_advance(now, has_rolled_back, is_ahead || self.delay < self.wanted_delay);
    }

    /// The inputs of the last `advance` are leaving.
    pub(crate) fn note_sending(&mut self, now: Instant) {
        self.load.note_sending(now, || secs(1) / self.rate.into());
    }

    /// The last frame whose input is due to be sent.
    fn input_frame(&self) -> FrameId {
        self.input_frame
    }

    /// The frame that is due to be shown.
    pub(crate) fn frame(&self) -> FrameId {
        self.input_frame() - self.delay
    }

    /// How much of the current tick has passed.
    pub(crate) fn blend(&self) -> Fixed {
        let passed = self.passed().unwrap_or_default();
        Fixed::from_bits((passed * 4096).in_sixteenths() as i32)
    }

    /// About when the next tick is due.
    pub(crate) fn next_tick(&self) -> Option<Instant> {
        let left = ONE - self.passed()?;
        // Allows for the most that the tick may be stretched, so that one wake-up is enough.
        Some(self.read_at + (left + left / (STRETCH - 1)).duration(self.rate))
    }

    /// Runs the clock to `now`. While the match is paused it shows no later frame than the pause.
    pub(crate) fn tick(
        &mut self,
        now: Instant,
        path: PathQuality,
        shown: FrameId,
        paused_at: Option<FrameId>,
    ) -> Ticks {
        let elapsed = Position::covered_in(now - self.read_at, self.rate);
        self.read_at = self.read_at.max(now);
        let Some(clock) = self.clock else {
            if let Some(reported) = self.reported.take() {
                self.wanted_delay = self.policy.wanted(path.rtt, 0, 0);
                (self.offset, self.delay, self.margin) =
                    (reported, self.wanted_delay, self.margin_for(path).max(self.margin));
                let halt = paused_at.map(|pause| Position::of(pause + self.delay));
                self.set_clock(halt.unwrap_or(self.aim(now)));
                self.is_resuming = halt.is_some();
            }
            return Ticks::default();
        };
        // After a long break the estimate says less than one fresh measurement.
        if self.is_resuming || elapsed > FAR_AHEAD * 4 {
            self.offset = self.reported.take().unwrap_or(self.offset);
        }
        self.estimate(path.jitter);
        self.is_resuming =
            paused_at.is_some() || (self.is_resuming && self.aim(now) < clock + elapsed);
        if let Some(pause) = paused_at {
            self.set_clock((clock + elapsed).min(Position::of(pause + self.delay)));
            return Ticks::default();
        }
        if self.is_resuming {
            return Ticks::default();
        }
        self.margin += (self.margin_for(path) - self.margin).scaled(elapsed.min(ONE)) / 128;
        if self.lead != self.wanted_lead {
            let most = elapsed / (2 * STRETCH);
            self.lead += (self.wanted_lead - self.lead).min(most).max(-most);
        }

        let before = self.frame();
        let error = self.aim(now) - clock - elapsed;
        // A slow loop steers in fewer and larger steps.
        let nudge = error.scaled((elapsed / 2).min(ONE * 4).max(elapsed.min(ONE))) / 8;
        let eased = elapsed + nudge.min(elapsed / STRETCH).max(-elapsed / STRETCH);
        let allowed = elapsed + error + FAR_AHEAD;
        let steered = if error > FAR_BEHIND {
            elapsed + error
        } else if allowed < eased {
            self.held += eased - allowed.max(Position::ZERO);
            // What it ran past the frame on screen was for nothing, and need not be waited out.
            let unshown = clock - Position::of(shown + self.delay + 1);
            allowed.max(-unshown.max(Position::ZERO))
        } else {
            eased
        };
        self.set_clock(clock + steered);
        let mut ticks = Ticks { due: self.frame().since(before), held: 0 };
        if self.held >= ONE {
            (ticks.held, self.held) = (self.held.frame().0, self.held.fraction());
        }
        let wanted = self.policy.wanted(path.rtt, ticks.due, self.load.extra_delay());
        if core::mem::replace(&mut self.wanted_delay, wanted) != wanted {
            trace!("new input delay", frames = wanted, for_load = self.load.extra_delay());
        }
        self.ease_delay(error);
        ticks
    }

    /// How much of the present tick has passed.
    fn passed(&self) -> Option<Position> {
        Some((self.clock? - Position::of(self.input_frame)).fraction())
    }

    fn set_clock(&mut self, clock: Position) {
        (self.clock, self.input_frame) = (Some(clock), clock.frame());
    }

    fn aim(&self, now: Instant) -> Position {
        Position::at(now, self.rate) + self.offset + self.margin + self.lead
    }

    /// Where its clock would be with no regard to other players, while that runs.
    #[cfg(any(test, feature = "alloc"))]
    pub(crate) fn own_aim(&self, now: Instant) -> Option<Position> {
        self.clock.filter(|_| !self.is_resuming).map(|_| self.aim(now) - self.lead)
    }

    fn margin_for(&self, path: PathQuality) -> Position {
        let for_loss = Position::frames(path.losses_to_cover) + Position::sixteenths(8);
        (for_loss.max(LEAST_MARGIN) + Position::covered_in(path.jitter, self.rate) / 2)
            .min(self.max_margin)
    }

    fn estimate(&mut self, jitter: Span) {
        let Some(reported) = self.reported.take() else { return };
        let (surprise, usual) =
            (reported - self.offset, ONE * 2 + Position::covered_in(jitter, self.rate) * 2);
        self.surprises = match surprise {
            _ if surprise > usual => self.surprises.max(0) + 1,
            _ if surprise < -usual => self.surprises.min(0) - 1,
            _ => 0,
        };
        // Rare measurements count for more each, or the estimate would trail a clock that drifts.
        let frames =
            self.input_frame.since(core::mem::replace(&mut self.estimated_at, self.input_frame));
        let smoothing = if frames < 4 {
            16
        } else if frames < 8 {
            8
        } else {
            4
        };
        match self.surprises.abs() {
            0 => self.offset += surprise / smoothing,
            1 | 2 => {}
            // The timeline was shifted, or the local clock jumped.
            _ => (self.offset, self.surprises) = (reported, 0),
        }
    }

    /// Moves the clock and the delay by the same frame, so that the frame shown does not jump.
    /// Steering then takes up the difference, and the next step waits for that.
    fn ease_delay(&mut self, error: Position) {
        let Some(clock) = self.clock else { return };
        let most = self.policy.stretched(self.wanted_delay).max(self.wanted_delay);
        if self.delay > most.max(MAX_EASED_DELAY) {
            // Outages can leave lockstep seconds of delay, which would take a minute to ease out.
            self.delay -= 1;
        } else if self.delay < self.wanted_delay && error > -ONE {
            self.set_clock(clock + ONE);
            self.delay += 1;
        } else if self.delay > self.wanted_delay && error < Position::sixteenths(4) {
            self.set_clock(clock - ONE);
            self.delay -= 1;
        }
    }

    /// Notes that the last confirmed input of these frames has just arrived.
    pub(crate) fn note_complete(&mut self, frames: core::ops::Range<FrameId>) {
        for frame in (frames.start.0..frames.end.0).take(8).map(FrameId) {
            self.policy.record_wait(self.input_frame().since(frame));
        }
    }

    /// Lets the jitter buffer absorb a stall, rather than hurrying through the frames afterwards.
    pub(crate) fn absorb_stall(&mut self, frames: u32) {
        self.delay =
            self.delay.max((self.delay + frames).min(self.policy.stretched(self.wanted_delay)));
    }
}
