//! One client with the machine that it runs on: a clock, a display and a player.

use fdsync_core::math::Rng;
use fdsync_core::{
    Client, Event, FrameId, Instant, Memory, Span, Status, Syncable, Token, micros, secs,
};

use super::agreement::Ledger;
use super::clock::Clock;
use super::log::Log;
use super::{Guest, set_up};

/// What a [script](crate::Device::script) is handed before each rendered frame.
#[non_exhaustive]
pub struct Cue<'a, S: Syncable, M: Memory> {
    /// The client, to give inputs and commands to.
    pub client: &'a mut Client<S, M>,
    /// The true time, as [`Match::now`](crate::Match::now) tells it.
    pub now: Instant,
    /// This client's own random numbers, which follow from the match's seed.
    pub rng: &'a mut Rng,
}

#[cfg(feature = "std")]
pub(super) type Script<S, M> = Box<dyn FnMut(Cue<'_, S, M>)>;
#[cfg(not(feature = "std"))]
pub(super) type Script<S, M> = fn(Cue<'_, S, M>);

pub(super) const NEVER: Instant = Instant::from_micros(u64::MAX);

pub(super) struct Machine<S: Syncable, M: Memory> {
    pub(super) client: Client<S, M>,
    pub(super) guest: Guest<S>,
    pub(super) token: Token,
    pub(super) clock: Clock,
    pub(super) script: Option<Script<S, M>>,
    pub(super) held: Option<S::Input>,
    pub(super) frame_time: Option<Span>,
    pub(super) step_cost: Span,
    /// When the steps of the last rendered frame will be done, unless they are.
    pub(super) busy_until: Option<Instant>,
    pub(super) frozen_until: Instant,
    pub(super) suspended_until: Instant,
    /// The test has had the client in hand, and may have given it something to send.
    pub(super) is_touched: bool,
    /// Which of the room's matches the client's frames belong to.
    pub(super) match_number: u32,
    /// It plays in another of a server's rooms, so its frames are not the match's.
    pub(super) is_elsewhere: bool,
    #[cfg(feature = "std")]
    pub(super) has_direct_paths: bool,
    pub(super) events: Log<Event<S>>,
    pub(super) hashes: Log<(FrameId, u64)>,
    rendered_at: Instant,
    rng: Rng,
}

impl<S: Syncable<Assets: Clone>, M: Memory> Machine<S, M> {
    pub(super) fn new(
        now: Instant,
        memory: &mut M,
        guest: Guest<S>,
        token: Token,
        mut rng: Rng,
        keeps_logs: bool,
    ) -> Self {
        // No two clocks share an origin, so that code which mixes them up fails.
        let origin = Instant::ZERO + secs(3600) + micros(rng.next_u32().into());
        let mut machine = Self {
            client: boot(origin, memory, &guest, &token, &mut rng),
            guest,
            token,
            clock: Clock::new(now, origin),
            script: None,
            held: None,
            frame_time: None,
            step_cost: Span::ZERO,
            busy_until: None,
            frozen_until: now,
            suspended_until: now,
            is_touched: true,
            match_number: 0,
            is_elsewhere: false,
            #[cfg(feature = "std")]
            has_direct_paths: false,
            events: Log::new(keeps_logs),
            hashes: Log::new(keeps_logs),
            rendered_at: now,
            rng,
        };
        machine.ready_if_willing();
        machine
    }

    pub(super) fn restart(&mut self, now: Instant, memory: &mut M) {
        self.client = boot(self.clock.read(now), memory, &self.guest, &self.token, &mut self.rng);
        (self.busy_until, self.frozen_until, self.suspended_until) = (None, now, now);
        #[cfg(feature = "std")]
        {
            self.has_direct_paths = false;
        }
        self.ready_if_willing();
    }
}

impl<S: Syncable, M: Memory> Machine<S, M> {
    pub(super) fn ready_if_willing(&mut self) {
        self.is_touched = true;
        for player in (0..self.guest.local_players).filter(|_| self.guest.is_ready) {
            match self.client.ready_player(player.into(), &self.guest.choice) {
                Err(fdsync_core::ChoiceError::NoMatches) => {}
                result => set_up("a choice", result),
            }
        }
    }

    pub(super) fn is_gone(&self) -> bool {
        self.suspended_until == NEVER || matches!(self.client.status(), Status::Disconnected(_))
    }

    pub(super) fn timer_due(&self) -> Option<Instant> {
        let due = self.client.poll_timeout();
        #[cfg(feature = "std")]
        let due = due.into_iter().chain(self.client.next_save()).min();
        Some(self.clock.when(due?).max(self.free_from()))
    }

    /// Its device takes no time.
    #[cfg(feature = "std")]
    pub(super) fn save(&mut self, reading: Instant) {
        let Some(file) = &mut self.guest.saved_copy else { return };
        loop {
            let end = file.len();
            let Some(kind) = self.client.poll_save(reading, |bytes| file.extend(bytes)) else {
                return;
            };
            file.drain(..if kind == fdsync_core::WriteKind::Replace { end } else { 0 });
            self.client.handle_saved(reading, true);
        }
    }

    fn free_from(&self) -> Instant {
        self.suspended_until.max(self.busy_until.unwrap_or(Instant::ZERO))
    }

    pub(super) fn render_due(&self, room_rate: u8) -> Instant {
        let due = match (self.frame_time, self.client.next_tick()) {
            (Some(frame_time), _) => self.rendered_at + frame_time,
            (None, Some(tick)) => self.clock.when(tick),
            (None, None) => self.rendered_at + secs(1) / room_rate.into(),
        };
        due.max(self.frozen_until).max(self.free_from())
    }

    pub(super) fn render(&mut self, now: Instant) {
        self.rendered_at = now;
        if let Some(input) = &self.held {
            self.client.input(input.clone());
        }
        if let Some(script) = &mut self.script {
            script(Cue { client: &mut self.client, now, rng: &mut self.rng });
        }
        let steps_before = (self.step_cost > Span::ZERO).then(|| self.steps());
        self.client.advance(self.clock.read(now));
        let steps = steps_before.map_or(0, |before| self.steps().saturating_sub(before));
        self.busy_until = (steps > 0).then(|| now + self.step_cost * steps as u32);
    }

    /// The frames that the client has simulated, as its own figures tell.
    fn steps(&self) -> u64 {
        let stats = self.client.stats();
        stats.confirmed_frames + u64::from(stats.predicted_frames) + stats.resimulated_frames
    }

    /// Takes the client's events and confirmed frames. `latest_match` is the room's.
    pub(super) fn collect(&mut self, index: usize, latest_match: u32, ledger: &mut Ledger<M>) {
        while let Some(event) = self.client.poll_event() {
            if matches!(event, Event::MatchStarted) {
                self.match_number = latest_match;
            }
            self.events.push(event);
        }
        while let Some(frame) = self.client.poll_confirmed() {
            if !self.is_elsewhere {
                ledger.record(index, (self.match_number, frame.id()), frame.hash());
            }
            self.hashes.push((frame.id(), frame.hash()));
        }
    }
}

fn boot<S: Syncable<Assets: Clone>, M: Memory>(
    reading: Instant,
    memory: &mut M,
    guest: &Guest<S>,
    token: &Token,
    rng: &mut Rng,
) -> Client<S, M> {
    let (assets, token) = (guest.assets.clone(), token.clone());
    let client = Client::new(reading, memory, guest.config, assets, token, entropy(rng));
    #[cfg(feature = "std")]
    let client = client.map(|mut client| {
        guest
            .saved_copy
            .iter()
            .for_each(|file| set_up("a saved copy", client.open_saved_copy(file)));
        client
    });
    set_up("a client", client)
}

pub(crate) fn entropy(rng: &mut Rng) -> [u8; 32] {
    core::array::from_fn(|_| rng.next_u32() as u8)
}
