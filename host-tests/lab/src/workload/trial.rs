//! Runs a workload and takes its figures.

use fdsync_core::{ClientStats, Disconnect, Event, RoomEvent, secs};

use super::army::Army;
use super::faults::{fullest_frame, interrupt_every_minute, restart_when_large};
use super::game::{Churn, Load, Pad, Panel};
use super::run::Run;
use super::watch::Watch;
use super::{Page, Report, Workload, fields, range};
use crate::Conditions;

/// One run of a [`Workload`]. The same trial always gives the same [`Report`].
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub(super) workload: Workload,
    pub(super) seed: u64,
    pub(super) seconds: u32,
    pub(super) link: Conditions,
    pub(super) has_referee: bool,
}

/// The link was too bad for the match to begin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the match did not start over this link")]
#[non_exhaustive]
pub struct NeverStarted;

impl Trial {
    /// The workload over its own link, with seed 0: 10 minutes of `rts`, 30 of `soak`, 100 s of
    /// `fields`, which is a million writes, and a minute of any other.
    pub const fn new(workload: Workload) -> Self {
        let has_referee = matches!(workload, Workload::Soak);
        Self { workload, seed: 0, seconds: workload.seconds(), link: workload.link(), has_referee }
    }

    /// What decides everything left to chance.
    pub const fn with_seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// For how many virtual seconds, at least 1, the match is measured once everyone plays. A
    /// short run has its faults sooner, and goes on until the last of them has been timed.
    pub const fn with_seconds(mut self, seconds: u32) -> Self {
        self.seconds = if seconds == 0 { 1 } else { seconds };
        self
    }

    /// Each client's link. To override a part of the workload's, start from [`Workload::link`].
    pub const fn with_link(mut self, link: Conditions) -> Self {
        self.link = link;
        self
    }

    /// Leaves out the referee, in a workload that has one, so that snapshots come from players.
    pub const fn without_referee(mut self) -> Self {
        self.has_referee = false;
        self
    }

    /// Whether it has its workload's own link and length, for which the targets are set.
    pub fn is_standard(&self) -> bool {
        self.link == self.workload.link() && self.seconds == self.workload.seconds()
    }

    /// Plays the match.
    pub fn run(&self) -> Result<Report, NeverStarted> {
        self.observe(|_| {}).map(|page| page.report)
    }

    /// Plays the same match, and also gives how it went over time. Now and then it tells
    /// `on_progress` how far it has come, from 0 to 1.
    pub fn observe(&self, on_progress: impl FnMut(f64) + 'static) -> Result<Page, NeverStarted> {
        let matches = if self.workload == Workload::Range { range::BOUTS } else { 1 };
        let mut watch = Watch::new(self.seconds, matches, Box::new(on_progress));
        let report = self.play(&mut watch)?;
        Ok(Page { report, link: self.link, timeline: watch.timeline })
    }

    fn play(&self, watch: &mut Watch) -> Result<Report, NeverStarted> {
        let length = secs(self.seconds.into());
        Ok(match self.workload {
            Workload::Duel | Workload::Storm => self.finish(&mut Run::<Churn<Pad>>::start(
                self,
                watch,
                (),
                Pad::change_one_time_in_eight,
            )?),
            Workload::Crowd => self.finish(&mut Run::<Churn<Panel>>::start(
                self,
                watch,
                (),
                Panel::change_four_bytes,
            )?),
            Workload::Noise => self.finish(&mut Run::<Churn<Panel>>::start(
                self,
                watch,
                (),
                Panel::change_every_byte,
            )?),
            Workload::Stream => {
                let mut run = Run::<Churn<()>>::start(self, watch, (), |(), _| {})?;
                let report = self.finish(&mut run);
                Report { latency_ms_p99: run.latency_ms(99), ..report }
            }
            Workload::Rts => {
                let full_at = fullest_frame(self.seconds, self.workload.rate());
                let mut run = Run::<Army>::start(self, watch, full_at, |(), _| {})?;
                let rejoin = restart_when_large(&mut run, full_at, length);
                Report { rejoin: Some(rejoin), ..self.finish(&mut run) }
            }
            Workload::Soak => {
                let mut run =
                    Run::<Churn<Panel, true>>::start(self, watch, (), Panel::change_every_byte)?;
                let reconnects = interrupt_every_minute(&mut run, length, self.seed);
                let report = self.finish(&mut run);
                let (store, contention) = run.settle_store().unzip();
                Report { reconnects: Some(reconnects), store, contention, ..report }
            }
            Workload::Fields => fields::run(self, watch)?,
            Workload::Range => range::run(self, watch)?,
        })
    }

    /// Plays what is left of the time, and takes the figures that every workload has.
    fn finish<L: Load>(&self, run: &mut Run<L>) -> Report {
        run.play_until(secs(self.seconds.into()));
        run.watch.end(run.game.now());
        let report = self.report(run);
        let commands = self.workload.command_interval().map(|_| run.land_last_commands());
        Report { commands, ..report }
    }

    fn report<L: Load>(&self, run: &mut Run<L>) -> Report {
        let (wire_bytes, stats) = (run.wire_bytes(), run.stats_of_every_life());
        let (players, elapsed_us) = (run.players(), run.elapsed().as_micros());
        let game = &mut run.game;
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
            seconds: (elapsed_us / 1_000_000) as u32,

            frames: last_frame.0,
            last_hash,
            hash_agreement: game.hash_agreement(),
            wire_bytes_per_s: ratio(wire_bytes, players.len() as u64 * elapsed_us) * 1e6,
            stalled_share: ratio(total(|stats| stats.stalled_ticks), total(|stats| stats.ticks))
                + ratio(room.waited.as_micros(), elapsed_us),
            stand_in_share: ratio(room.missing_inputs, room.inputs),
            rollback_depth_mean: ratio(
                total(|stats| stats.resimulated_frames),
                total(|stats| stats.rollbacks),
            ),
            // Either end may notice a loss, and often both do.
            disconnects: count(is_drop).max(losses as u64),
            desyncs: count(|event| matches!(event, RoomEvent::Desync { .. })),
            ..self.blank_report()
        }
    }

    /// What was asked for, with nothing measured.
    pub(super) fn blank_report(&self) -> Report {
        Report {
            workload: self.workload,
            seed: self.seed,
            seconds: self.seconds,
            is_standard_link: self.link == self.workload.link(),
            has_referee: self.has_referee,
            frames: 0,
            last_hash: 0,
            hash_agreement: 0.0,
            wire_bytes_per_s: 0.0,
            stalled_share: 0.0,
            stand_in_share: 0.0,
            rollback_depth_mean: 0.0,
            disconnects: 0,
            desyncs: 0,
            commands: None,
            latency_ms_p99: None,
            rejoin: None,
            reconnects: None,
            store: None,
            contention: None,
            field_costs: None,
            shooting: None,
        }
    }
}

/// A restarted client replaces its own connection, which is no loss.
fn is_drop(event: &RoomEvent) -> bool {
    matches!(event, RoomEvent::Dismissed { reason, .. } if *reason != Disconnect::Replaced)
}

pub(super) fn ratio(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}
