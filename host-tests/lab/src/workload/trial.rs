//! Runs a workload and takes its figures.

use std::cell::RefCell;
use std::rc::Rc;

use fdsync_core::math::Rng;
use fdsync_core::{Client, ClientStats, Event, FrameId, Instant, RoomEvent, Span, Status, secs};

use super::game::{Churn, Controls, Pad, Panel, Tally, random_bytes};
use super::{Commands, Report, Workload};
use crate::{Conditions, Heap, Match};

/// How long the match has to start, and the last commands to land.
const PATIENCE: Span = secs(30);

/// One run of a [`Workload`]. The same trial always gives the same [`Report`].
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    workload: Workload,
    seed: u64,
    seconds: u32,
    link: Conditions,
}

/// The link was too bad for the match to begin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the match did not start over this link")]
#[non_exhaustive]
pub struct NeverStarted;

impl Trial {
    /// A minute of the workload over its own link, with seed 0.
    pub const fn new(workload: Workload) -> Self {
        Self { workload, seed: 0, seconds: 60, link: workload.link() }
    }

    /// What decides everything left to chance.
    pub const fn with_seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// For how many virtual seconds, at least 1, the match is measured once everyone plays.
    pub const fn with_seconds(mut self, seconds: u32) -> Self {
        self.seconds = if seconds == 0 { 1 } else { seconds };
        self
    }

    /// Each client's link. To override a part of the workload's, start from [`Workload::link`].
    pub const fn with_link(mut self, link: Conditions) -> Self {
        self.link = link;
        self
    }

    /// Plays the match.
    pub fn run(&self) -> Result<Report, NeverStarted> {
        match self.workload {
            Workload::Duel | Workload::Storm => self.play(Pad::change_one_time_in_eight),
            Workload::Crowd => self.play(Panel::change_four_bytes),
            Workload::Noise => self.play(Panel::change_every_byte),
            Workload::Stream => self.play(|(), _| {}),
        }
    }

    fn play<I: Controls>(&self, change: fn(&mut I, &mut Rng)) -> Result<Report, NeverStarted> {
        let mut run = Run::start(self, change)?;
        let bytes_before = run.wire_bytes();
        run.watch_for(secs(self.seconds.into()), |_, _| false);
        let mut report = self.report(&mut run, bytes_before);
        if self.workload.command_interval().is_some() {
            report.commands = Some(run.land_last_commands());
        }
        if self.workload == Workload::Stream {
            report.latency_ms_p99 = run.latency_ms(99);
        }
        Ok(report)
    }

    fn report<I: Controls>(&self, run: &mut Run<I>, bytes_before: u64) -> Report {
        let wire_bytes = run.wire_bytes() - bytes_before;
        let (game, players) = (&mut run.game, 0..run.outboxes.len());
        let stats: Vec<_> = players.clone().map(|index| game.client(index).stats()).collect();
        let total = |count: fn(&ClientStats) -> u64| stats.iter().map(count).sum();
        let room = game.room().stats();
        let last = players.clone().map(|index| game.client(index).confirmed_frame()).min();
        let last = game.hashes(0).iter().rfind(|&&(frame, _)| Some(frame) <= last);
        let (last_frame, last_hash) = last.copied().unwrap_or_default();
        let count = |test: fn(&RoomEvent) -> bool| {
            game.room_events().iter().filter(|event| test(event)).count() as u64
        };
        let is_loss = |event: &&Event<_>| matches!(event, Event::Reconnecting);
        let losses = players.clone().flat_map(|index| game.events(index)).filter(is_loss).count();
        Report {
            workload: self.workload,
            seed: self.seed,
            seconds: self.seconds,
            is_standard_link: self.link == self.workload.link(),
            frames: last_frame.0,
            last_hash,
            hash_agreement: game.hash_agreement(),
            wire_bytes_per_s: ratio(wire_bytes, players.len() as u64 * u64::from(self.seconds)),
            stalled_share: ratio(total(|stats| stats.stalled_ticks), total(|stats| stats.ticks))
                + ratio(room.waited.as_micros(), secs(self.seconds.into()).as_micros()),
            stand_in_share: ratio(room.missing_inputs, room.inputs),
            rollback_depth_mean: ratio(
                total(|stats| stats.resimulated_frames),
                total(|stats| stats.rollbacks),
            ),
            // Either end may notice a loss, and often both do.
            disconnects: count(|event| matches!(event, RoomEvent::Dismissed { .. }))
                .max(losses as u64),
            desyncs: count(|event| matches!(event, RoomEvent::Desync { .. })),
            commands: None,
            latency_ms_p99: None,
        }
    }
}

fn ratio(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// The commands that one player has given, whether or not the client took them.
#[derive(Default)]
struct Outbox {
    tally: Tally,
    given_at: Vec<Instant>,
    is_closed: bool,
}

type Outboxes = Vec<Rc<RefCell<Outbox>>>;

struct Run<I: Controls> {
    game: Match<Churn<I>>,
    /// One for each player.
    outboxes: Outboxes,
    /// By frame: when the room first had every input up to and including it.
    offered_at: Vec<Instant>,
}

impl<I: Controls> Run<I> {
    fn start(trial: &Trial, change: fn(&mut I, &mut Rng)) -> Result<Self, NeverStarted> {
        let workload = trial.workload;
        // `start` would panic over a hopeless link, which here is a user's typing mistake.
        let mut game = Match::players(workload.players())
            .settings(|settings| settings.with_rate(workload.rate()))
            .config(|_| workload.config())
            .link(trial.link)
            .seed(trial.seed)
            .clients(0)
            .lobby();
        let add_player = |_| add_player(&mut game, change, workload.command_interval());
        let outboxes: Outboxes = (0..workload.players()).map(add_player).collect();
        if outboxes.len() == 1 {
            // Someone to compare hashes with. It is left out of the other figures.
            game.add(|guest| guest.local_players(0).link(Conditions::new()));
        }
        let mut run = Self { game, outboxes, offered_at: Vec::new() };
        let all_play = run.watch_for(PATIENCE, |game, outboxes| {
            (0..outboxes.len()).all(|index| is_ticking(game.client(index)))
        });
        if all_play { Ok(run) } else { Err(NeverStarted) }
    }

    fn watch_for(
        &mut self,
        limit: Span,
        is_done: impl Fn(&mut Match<Churn<I>>, &Outboxes) -> bool,
    ) -> bool {
        self.game.run_until(limit, |game| {
            let offered = game.room().stats().offered_frame.0 as usize;
            self.offered_at.resize(offered.max(self.offered_at.len()), game.now());
            is_done(game, &self.outboxes)
        })
    }

    fn wire_bytes(&mut self) -> u64 {
        (0..self.outboxes.len()).map(|index| self.game.link(index).traffic().wire_bytes()).sum()
    }

    fn land_last_commands(&mut self) -> Commands {
        self.outboxes.iter().for_each(|outbox| outbox.borrow_mut().is_closed = true);
        self.watch_for(PATIENCE, |game, outboxes| audit(game, outboxes).exactly_once_in_order);
        // A command that lands twice would do so after the count first comes out right.
        self.watch_for(secs(2), |_, _| false);
        audit(&mut self.game, &self.outboxes)
    }

    /// Nothing if the percentile falls among commands that never landed.
    fn latency_ms(&self, percentile: usize) -> Option<f64> {
        let landings = self.game.events(0).iter().filter_map(|event| match event {
            Event::CommandLanded { frame: FrameId(frame), .. } => Some(*frame as usize),
            _ => None,
        });
        let given_at = &self.outboxes[0].borrow().given_at;
        let latency = |(frame, &given)| Some(*self.offered_at.get::<usize>(frame)? - given);
        let mut latencies: Vec<Span> = landings.zip(given_at).filter_map(latency).collect();
        latencies.sort_unstable();
        let rank = (given_at.len() * percentile).div_ceil(100).checked_sub(1)?;
        Some(ratio(latencies.get(rank)?.as_micros(), 1_000))
    }
}

/// A client counts as playing a little before its first tick.
fn is_ticking<I: Controls>(client: &Client<Churn<I>, Heap>) -> bool {
    client.status() == Status::Playing && client.frame() > FrameId(0)
}

fn add_player<I: Controls>(
    game: &mut Match<Churn<I>>,
    change: fn(&mut I, &mut Rng),
    command_interval: Option<u32>,
) -> Rc<RefCell<Outbox>> {
    let shared = Rc::<RefCell<Outbox>>::default();
    let (outbox, mut input, mut ticks) = (shared.clone(), I::default(), 0);
    let index = game.add_player();
    game.device(index).script(move |cue| {
        if !is_ticking(cue.client) {
            return;
        }
        change(&mut input, cue.rng);
        cue.client.input(input.clone());
        ticks += 1;
        let mut outbox = outbox.borrow_mut();
        if command_interval.is_some_and(|interval| ticks % interval == 0) && !outbox.is_closed {
            let command = random_bytes(cue.rng);
            outbox.tally.add(&command);
            outbox.given_at.push(cue.now);
            // A refused command is in the tally, so it shows as one that never landed.
            let _ = cue.client.command(&command);
        }
    });
    shared
}

/// Holds what each player gave against every client's confirmed state.
fn audit<I: Controls>(game: &mut Match<Churn<I>>, outboxes: &Outboxes) -> Commands {
    let mut commands = Commands { sent: 0, landed: 0, exactly_once_in_order: true };
    for (sender, outbox) in outboxes.iter().enumerate() {
        let (sent, seat) = (outbox.borrow().tally, game.client(sender).seats().iter().next());
        commands.sent += sent.count();
        for witness in 0..game.clients() {
            let state = game.client(witness).confirmed_state();
            let seen = state.zip(seat).map(|(state, seat)| state.tally(seat)).unwrap_or_default();
            commands.exactly_once_in_order &= seen == sent;
            commands.landed += if witness == sender { seen.count() } else { 0 };
        }
    }
    commands
}
