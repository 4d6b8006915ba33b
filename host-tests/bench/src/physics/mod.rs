//! `physics`: four players and 2,000 rapier bodies, beside the bare steps and beside ggrs.
//!
//! FDSync plays the [`game`] in the [`lab`]. The others are each a [`tape`], and all are timed in
//! one [`race`].

mod game;
mod ggrs;
mod lab;
mod link;
mod race;
mod tape;

use anyhow::Result;
use fdsync_core::{ClientConfig, Span, micros, secs};

use self::game::Work;
use self::ggrs::Saving;
use self::lab::LateJoin;
use self::link::Distance;
use self::race::{Cost, Runner};
use self::tape::{Playback, Tape};
use crate::findings::{Findings, decimal, greatest, least, mean, print_table, whole};
use crate::{Options, workers};

/// By then everyone plays, the pit is full and the last pebble has landed.
const WARM_UP: Span = secs(7);
const REPLAY_LENGTH: Span = secs(8);

#[derive(Clone, Copy, PartialEq)]
enum Contender {
    Bare,
    Lockstep,
    Rollback(Distance),
    Ggrs(Distance, Saving),
}

impl Contender {
    fn all(has_peers: bool) -> Vec<Self> {
        let mut all: Vec<Self> = vec![Self::Bare, Self::Lockstep];
        for distance in [Distance::Near, Distance::Far] {
            all.push(Self::Rollback(distance));
            if has_peers {
                all.extend([Saving::EveryFrame, Saving::Sparse].map(|it| Self::Ggrs(distance, it)));
            }
        }
        all
    }

    fn label(self) -> String {
        match self {
            Self::Bare => "Bare steps".into(),
            Self::Lockstep => "FDSync, lockstep".into(),
            Self::Rollback(distance) => format!("FDSync, {}", distance.label()),
            Self::Ggrs(distance, Saving::EveryFrame) => format!("ggrs, {}", distance.label()),
            Self::Ggrs(distance, Saving::Sparse) => format!("ggrs, sparse, {}", distance.label()),
        }
    }

    /// FDSync has none.
    fn tape(self, length: Span, seed: u64) -> Result<Option<Tape>> {
        match self {
            Self::Bare => Ok(Some(Tape::bare(length, seed))),
            Self::Ggrs(distance, saving) => ggrs::record(saving, distance, length, seed).map(Some),
            Self::Lockstep | Self::Rollback(_) => Ok(None),
        }
    }

    fn runner(self, tape: Option<Tape>, seed: u64) -> Box<dyn Runner> {
        match (self, tape) {
            (_, Some(tape)) => Box::new(Playback::new(tape)),
            (Self::Rollback(distance), _) => {
                Box::new(lab::start(ClientConfig::new(), distance, seed))
            }
            _ => Box::new(lab::start(lab::lockstep(), Distance::Far, seed)),
        }
    }
}

struct Costs(Vec<(Contender, Cost)>);

impl Costs {
    fn measure(options: &Options) -> Result<Self> {
        let length: Span = secs(options.seconds.div_ceil(6).into());
        let all: Vec<Contender> = Contender::all(!options.no_peers);
        let mut costs: Vec<Cost> = vec![Cost::default(); all.len()];
        for seed in options.seeds() {
            let tapes: Vec<Option<Tape>> =
                workers::on_threads(all.len(), &all, |it| it.tape(WARM_UP + length, seed))?;
            let runners = all.iter().zip(tapes).map(|(it, tape)| it.runner(tape, seed));
            race::run(&mut Vec::from_iter(runners.zip(&mut costs)), WARM_UP, length)?;
        }
        Ok(Self(all.into_iter().zip(costs).collect()))
    }

    fn of(&self, contender: Contender) -> &Cost {
        &self.0.iter().find(|it| it.0 == contender).expect("it was measured").1
    }

    fn print(&self) -> Result<()> {
        let row = |(contender, cost): &(Contender, Cost)| {
            let works: [Work; 3] = [cost.tally.steps, cost.tally.clones, cost.tally.serializations];
            let mut row: Vec<String> = vec![contender.label()];
            row.extend(works.map(|work| decimal(cost.per_frame(work.count))));
            row.push(decimal(cost.millis_per_frame()));
            row.extend(works.map(|work| match work.count {
                0 => String::new(),
                count => decimal(work.time.as_secs_f64() * 1e3 / count as f64),
            }));
            row
        };
        let counts: [&str; 5] = ["A player's frame", "Steps", "Clones", "Serializations", "ms"];
        let times: [&str; 3] = ["ms a step", "ms a clone", "ms a serialization"];
        print_table(&[&counts[..], &times].concat(), self.0.iter().map(row))
    }
}

pub fn compare(options: &Options, findings: &mut Findings) -> Result<()> {
    let costs: Costs = Costs::measure(options)?;
    costs.print()?;
    let (bare, lockstep): (f64, &Cost) =
        (costs.of(Contender::Bare).millis_per_frame(), costs.of(Contender::Lockstep));
    let slowing: f64 = lockstep.millis_per_frame() / bare;
    findings.at_most("lockstep, time over the bare steps'", slowing, 1.3, decimal);
    judge_copies("lockstep", lockstep, 0.1, findings);
    for distance in [Distance::Near, Distance::Far] {
        let (name, own): (&str, &Cost) =
            (distance.label(), costs.of(Contender::Rollback(distance)));
        judge_copies(name, own, 2.0, findings);
        if !options.no_peers {
            let time = |saving| costs.of(Contender::Ggrs(distance, saving)).millis_per_frame();
            let best: f64 = least([Saving::EveryFrame, Saving::Sparse].map(time).into_iter());
            let ratio: f64 = own.millis_per_frame() / best;
            findings.at_most(&format!("{name}, time over the best of ggrs"), ratio, 1.0, decimal);
        }
    }
    judge_late_joins(micros((bare * 1e3) as u64), options, findings)?;
    findings.note("bytes of a replay of 8 s", whole(lab::replay_bytes(REPLAY_LENGTH, 0)? as f64));
    Ok(())
}

fn judge_copies(name: &str, cost: &Cost, most_clones: f64, findings: &mut Findings) {
    let [clones, serializations]: [f64; 2] =
        [cost.tally.clones, cost.tally.serializations].map(|work| cost.per_frame(work.count));
    findings.at_most(&format!("{name}, clones a frame"), clones, most_clones, decimal);
    findings.at_most(&format!("{name}, serializations a frame"), serializations, 0.1, decimal);
}

fn judge_late_joins(step_cost: Span, options: &Options, findings: &mut Findings) -> Result<()> {
    let play = |step_cost: Span| {
        workers::on_every_core(options.seeds(), |seed| lab::join_late(WARM_UP, step_cost, seed))
    };
    let seconds = |join: &LateJoin| join.took.as_micros() as f64 / 1e6;
    // The target is for the network's part, which is the same on any machine.
    let (joins, with_steps): (Vec<LateJoin>, Vec<LateJoin>) = (play(Span::ZERO)?, play(step_cost)?);
    let worst: f64 = greatest(joins.iter().map(seconds));
    findings.at_most("seconds of a late join, worst seed", worst, 4.0, decimal);
    let (worst, usual): (f64, f64) =
        (greatest(with_steps.iter().map(seconds)), mean(with_steps.iter().map(seconds)));
    findings.note("with the time of its steps, worst seed", decimal(worst));
    findings.note("with the time of its steps, mean", decimal(usual));
    let mean_of = |bytes: fn(&LateJoin) -> f64| whole(mean(joins.iter().map(bytes)));
    findings.note("bytes of the state", mean_of(|join| join.state_bytes as f64));
    findings.note("bytes that the newcomer receives", mean_of(|join| join.received_bytes as f64));
    Ok(())
}
