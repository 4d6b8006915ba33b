//! One match of one library: warmed up, then measured.

use anyhow::{Result, ensure};
use clap::ValueEnum;
use fdsync_core::{Span, millis, secs};
use fdsync_lab::Conditions;
use fdsync_workloads::Workload;

use super::fortress::Fortress;
use super::game::{self, Controls, Habit, Pad, Panel};
use super::ggrs::Ggrs;
use super::mesh::Mesh;
use super::star::Star;
use crate::meter::{self, Role};

/// A mesh's players start at different times, and take a while to fall into step.
const WARM_UP: Span = secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Load {
    Duel,
    Crowd,
    Noise,
    Detour,
}

impl Load {
    pub fn workload(self) -> Workload {
        match self {
            Self::Duel => Workload::Duel,
            Self::Crowd => Workload::Crowd,
            Self::Noise => Workload::Noise,
            Self::Detour => Workload::Detour,
        }
    }

    pub fn players(self) -> usize {
        self.workload().players().into()
    }

    pub fn rate(self) -> u8 {
        self.workload().rate()
    }

    pub fn tick(self) -> Span {
        secs(1) / self.rate().into()
    }

    pub fn habit(self) -> Habit {
        match self {
            Self::Duel | Self::Detour => game::change_one_time_in_eight,
            Self::Crowd => game::change_four_bytes,
            Self::Noise => game::change_every_byte,
        }
    }

    /// Between two players of a mesh: the delay and jitter of two links to a room, and the loss of
    /// one. With direct paths, it is theirs.
    pub fn path(self) -> Conditions {
        let jitter = millis(if self == Self::Duel { 0 } else { 80 });
        self.direct_path()
            .unwrap_or(self.workload().link().with_rtt(millis(100)).with_jitter(jitter))
    }

    pub fn direct_path(self) -> Option<Conditions> {
        self.workload().peer_link(self.workload().link())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Contender {
    Fdsync,
    /// The same match, with the room's costs in place of the clients'.
    FdsyncRoom,
    Ggrs,
    GgrsHashing,
    Fortress,
    FortressHashing,
}

impl Contender {
    pub fn label(self) -> &'static str {
        match self {
            Self::Fdsync => "FDSync",
            Self::FdsyncRoom => "FDSync's room",
            Self::Ggrs => "ggrs",
            Self::GgrsHashing => "ggrs, hashing",
            Self::Fortress => "fortress-rollback",
            Self::FortressHashing => "fortress-rollback, hashing",
        }
    }

    pub fn is_peer(self) -> bool {
        !matches!(self, Self::Fdsync | Self::FdsyncRoom)
    }

    /// Such a one cannot play on virtual time.
    pub fn reads_the_system_clock(self) -> bool {
        matches!(self, Self::Ggrs | Self::GgrsHashing)
    }

    pub fn hashes(self) -> bool {
        !matches!(self, Self::Ggrs | Self::Fortress)
    }
}

/// A library's match, as far as measuring it goes.
pub trait Playing {
    /// Fails if a player is disconnected or two disagree on a hash.
    fn run_for(&mut self, span: Span) -> Result<()>;

    fn counts(&self) -> Counts;
}

/// Running totals over all players.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub wire_bytes: u64,
    pub frames: u64,
    /// Ticks on which a player did not advance, and those by which the match fell behind the clock.
    pub stalled_ticks: f64,
    pub stand_ins: u64,
    pub rollbacks: u64,
    pub resimulated_frames: u64,
}

/// The figures of a bout, for one player.
#[derive(Clone, Copy, Debug)]
pub struct Figures {
    pub wire_bytes_per_s: f64,
    pub stalled_share: f64,
    pub stand_in_share: f64,
    pub rollback_depth: f64,
    pub resimulated_per_frame: f64,
    pub allocations_per_frame: f64,
    pub micros_per_frame: f64,
    /// Of all players together.
    pub frames: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::Args)]
pub struct Bout {
    pub load: Load,
    pub contender: Contender,
    pub seconds: u32,
    pub seed: u64,
}

impl Bout {
    pub fn play(self) -> Result<Figures> {
        if self.load.players() == 2 { self.play_with::<Pad>() } else { self.play_with::<Panel>() }
    }

    fn play_with<I: Controls>(self) -> Result<Figures> {
        match self.contender {
            Contender::Fdsync => self.measure(Star::<I>::new(self.load, self.seed)?, Role::Client),
            Contender::FdsyncRoom => {
                self.measure(Star::<I>::new(self.load, self.seed)?, Role::Room)
            }
            Contender::Ggrs | Contender::GgrsHashing => {
                self.measure(Mesh::<I, Ggrs<I>>::new(self)?, Role::Client)
            }
            Contender::Fortress | Contender::FortressHashing => {
                self.measure(Mesh::<I, Fortress<I>>::new(self)?, Role::Client)
            }
        }
    }

    fn measure(self, mut game: impl Playing, role: Role) -> Result<Figures> {
        game.run_for(WARM_UP)?;
        let before = game.counts();
        ensure!(before.frames > 0, "{self:?} did not start");
        let (outcome, bill) = meter::watch(role, || game.run_for(secs(self.seconds.into())));
        outcome?;
        let after = game.counts();

        let gain = |count: fn(Counts) -> u64| (count(after) - count(before)) as f64;
        let player_seconds = self.load.players() as f64 * f64::from(self.seconds);
        let (ticks, frames) = (player_seconds * f64::from(self.load.rate()), gain(|it| it.frames));
        Ok(Figures {
            wire_bytes_per_s: gain(|it| it.wire_bytes) / player_seconds,
            stalled_share: ((after.stalled_ticks - before.stalled_ticks) / ticks).min(1.0),
            stand_in_share: gain(|it| it.stand_ins) / frames,
            rollback_depth: gain(|it| it.resimulated_frames) / gain(|it| it.rollbacks).max(1.0),
            resimulated_per_frame: gain(|it| it.resimulated_frames) / frames,
            allocations_per_frame: bill.allocations as f64 / frames,
            micros_per_frame: bill.cpu_time.as_secs_f64() * 1e6 / frames,
            frames: after.frames - before.frames,
        })
    }
}

#[cfg(test)]
mod tests {
    use fdsync_workloads::Trial;

    use super::*;

    fn assert_near(measured: f64, expected: f64, share: f64) {
        assert!((measured / expected - 1.0).abs() < share, "{measured} is far from {expected}");
    }

    #[test]
    fn a_metered_match_costs_the_bytes_that_the_lab_reports() {
        for &load in Load::value_variants() {
            let bout = Bout { load, contender: Contender::Fdsync, seconds: 60, seed: 0 };
            let (figures, report) =
                (bout.play().unwrap(), Trial::new(load.workload()).run().unwrap());
            assert_near(figures.wire_bytes_per_s, report.wire_bytes_per_s, 0.05);
            match load {
                // It has too few rollbacks for their depth to mean much.
                Load::Detour => assert!(figures.resimulated_per_frame <= 0.02, "{figures:?}"),
                _ => assert_near(figures.rollback_depth, report.rollback_depth_mean, 0.25),
            }
            assert_eq!(figures.allocations_per_frame, 0.0);
        }
    }

    #[test]
    fn each_peer_keeps_pace_and_agrees_on_hashes() {
        for contender in [Contender::GgrsHashing, Contender::FortressHashing] {
            let figures = Bout { load: Load::Duel, contender, seconds: 2, seed: 0 }.play().unwrap();
            assert_near(figures.frames as f64, 2.0 * 2.0 * 60.0, 0.25);
            assert!(figures.rollback_depth >= 1.0 && figures.allocations_per_frame > 0.0);
        }
    }
}
