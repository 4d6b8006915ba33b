//! `duel`, `crowd`, `noise` and `detour`: FDSync beside ggrs and fortress-rollback.
//!
//! A [`bout`] is one library's match. FDSync plays it as a [`star`] round a [`hub`], and the peers
//! as a [`mesh`].

mod bout;
mod fortress;
mod game;
mod ggrs;
mod hub;
mod mesh;
mod star;

pub use bout::{Bout, Load};
pub use mesh::{FRAMES_PER_COMPARISON, INPUT_DELAY, PREDICTION_WINDOW, Socket};

use anyhow::Result;
use clap::ValueEnum;
use fdsync_core::Span;
use fdsync_workloads::Trial;

use self::bout::{Contender, Figures, Playing};
use crate::chart::{Bar, Chart};
use crate::findings::{Findings, greatest, least, mean, percent, print_line, print_table, whole};
use crate::{Options, callgrind, solo, workers};

/// Callgrind is slow, and this many seconds already give hundreds of frames a player.
const COUNTED_SECONDS: u32 = 20;
/// A bout in real time mostly sleeps, and so many of them still leave a core idle.
const REAL_TIME_THREADS: usize = 30;

type Figure = fn(&Figures) -> f64;

/// The bouts that take as long as they last, of all loads, played side by side.
pub struct RealTime(Vec<(Bout, Figures)>);

impl RealTime {
    pub fn play(loads: &[Load], options: &Options) -> Result<Self> {
        let mut all = Vec::new();
        for contender in contenders(options).filter(|it| it.reads_the_system_clock()) {
            all.extend(loads.iter().flat_map(|&load| bouts(load, contender, options)));
        }
        if !all.is_empty() {
            print_line(format_args!("First, {} matches of ggrs play in real time.\n", all.len()))?;
        }
        workers::on_threads(REAL_TIME_THREADS, all, |bout| Ok((bout, bout.play()?))).map(Self)
    }

    /// Any other bout is played now, with the machine to itself.
    fn figures_of(&self, bout: Bout) -> Result<Figures> {
        self.0.iter().find(|it| it.0 == bout).map_or_else(|| bout.play(), |it| Ok(it.1))
    }
}

fn contenders(options: &Options) -> impl Iterator<Item = Contender> {
    Contender::value_variants().iter().copied().filter(|it| !(options.no_peers && it.is_peer()))
}

fn bouts(load: Load, contender: Contender, options: &Options) -> impl Iterator<Item = Bout> {
    options.seeds().map(move |seed| Bout { load, contender, seconds: options.seconds, seed })
}

/// One contender's figures.
struct Entry {
    contender: Contender,
    seeds: Vec<Figures>,
    instructions: f64,
}

impl Entry {
    fn mean(&self, figure: Figure) -> f64 {
        mean(self.seeds.iter().map(figure))
    }

    fn worst(&self, figure: Figure) -> f64 {
        greatest(self.seeds.iter().map(figure))
    }

    fn row(&self) -> Vec<String> {
        let mut row = vec![
            self.contender.label().into(),
            whole(self.mean(|it| it.wire_bytes_per_s)),
            percent(self.mean(|it| it.stalled_share)),
            percent(self.mean(|it| it.stand_in_share)),
            format!("{:.2}", self.mean(|it| it.rollback_depth)),
            whole(self.mean(|it| it.allocations_per_frame)),
            whole(self.instructions),
            format!("{:.1}", self.mean(|it| it.micros_per_frame)),
        ];
        if self.contender == Contender::FdsyncRoom {
            row[1..5].fill(String::new());
        }
        row
    }
}

fn instructions_per_frame(load: Load, contender: Contender, seconds: u32) -> Result<f64> {
    let name = contender.to_possible_value().expect("none is skipped").get_name().to_owned();
    let (workload, seconds) = (load.workload().to_string(), seconds.min(COUNTED_SECONDS));
    let profile = format!("{workload}.{name}");
    let arguments = ["bout".into(), workload, name, seconds.to_string(), "0".into()];
    let (instructions, frames) = callgrind::count(&profile, &arguments)?;
    Ok(instructions as f64 / frames.trim().parse::<f64>()?)
}

/// What the room of a `crowd` match hears.
pub fn record_crowd(length: Span) -> Result<hub::Tape> {
    let mut game = star::Star::<game::Panel>::new(Load::Crowd, 0)?;
    game.run_for(length)?;
    Ok(game.into_tape())
}

pub fn compare(
    load: Load,
    options: &Options,
    real_time: &RealTime,
    findings: &mut Findings,
) -> Result<()> {
    let count = |contender| instructions_per_frame(load, contender, options.seconds);
    let counts = workers::on_every_core(contenders(options), count)?;
    let mut entries = Vec::new();
    for (contender, instructions) in contenders(options).zip(counts) {
        let seeds = bouts(load, contender, options).map(|bout| real_time.figures_of(bout));
        entries.push(Entry { contender, seeds: seeds.collect::<Result<_>>()?, instructions });
    }
    print_table(
        &[
            "A player",
            "Bytes/s",
            "Stalled",
            "Stand-ins",
            "Depth",
            "Allocations",
            "Instructions",
            "µs",
        ],
        entries.iter().map(Entry::row),
    )?;
    let trial = Trial::new(load.workload()).with_seconds(options.seconds);
    solo::judge_agreement(&solo::run(trial, options)?, findings);
    judge_alone(&entries, findings);
    if !options.no_peers {
        judge_beside_peers(load, &entries, findings);
    }
    Ok(())
}

/// FDSync's direct paths, beside peers that have no others.
pub fn compare_detour(
    options: &Options,
    real_time: &RealTime,
    findings: &mut Findings,
) -> Result<()> {
    let mut entries = Vec::new();
    for contender in contenders(options).filter(|it| it.hashes() && *it != Contender::FdsyncRoom) {
        let seeds = bouts(Load::Detour, contender, options).map(|bout| real_time.figures_of(bout));
        entries.push(Entry { contender, seeds: seeds.collect::<Result<_>>()?, instructions: 0.0 });
    }
    let (resimulated, show): (Figure, fn(f64) -> String) =
        (|it| it.resimulated_per_frame, |it| format!("{it:.4}"));
    let row = |entry: &Entry| {
        let (bytes, stalled) =
            (entry.mean(|it| it.wire_bytes_per_s), entry.mean(|it| it.stalled_share));
        vec![
            entry.contender.label().into(),
            whole(bytes),
            percent(stalled),
            show(entry.mean(resimulated)),
        ]
    };
    print_table(
        &["A player", "Bytes/s", "Stalled", "Simulated again, a frame"],
        entries.iter().map(row),
    )?;
    let trial = Trial::new(Load::Detour.workload()).with_seconds(options.seconds);
    solo::judge_agreement(&solo::run(trial, options)?, findings);
    judge_alone(&entries, findings);
    findings.at_most("simulated again, worst seed", entries[0].worst(resimulated), 0.02, show);
    Ok(())
}

fn judge_alone(entries: &[Entry], findings: &mut Findings) {
    let own = entries.iter().filter(|entry| !entry.contender.is_peer());
    let allocations = greatest(own.map(|entry| entry.worst(|it| it.allocations_per_frame)));
    findings.at_most("allocations a frame, client or room", allocations, 0.0, |it| it.to_string());
    let fdsync = &entries[0];
    findings.at_most("stalled, worst seed", fdsync.worst(|it| it.stalled_share), 0.005, percent);
    findings.at_most("stand-ins, worst seed", fdsync.worst(|it| it.stand_in_share), 0.005, percent);
}

fn judge_beside_peers(load: Load, entries: &[Entry], findings: &mut Findings) {
    let (fdsync, peers) = (&entries[0], || entries.iter().filter(|it| it.contender.is_peer()));
    let best = |figure| least(peers().map(|peer| peer.mean(figure)));
    let (bytes_limit, instructions_limit) = match load {
        Load::Duel | Load::Detour => (0.35, Some(0.7)),
        Load::Crowd => (0.10, Some(0.2)),
        Load::Noise => (0.19, None),
    };
    let (bytes, depth): (Figure, Figure) = (|it| it.wire_bytes_per_s, |it| it.rollback_depth);
    let ratio = |value| format!("{value:.3}");
    findings.at_most(
        "bytes over the best peer's",
        fdsync.mean(bytes) / best(bytes),
        bytes_limit,
        ratio,
    );
    let deeper = fdsync.mean(depth) - best(depth);
    findings.at_most("rollback depth less the best peer's", deeper, 0.25, |it| format!("{it:+.2}"));

    let hashing = || peers().filter(|peer| peer.contender.hashes());
    let own = entries.iter().filter(|it| !it.contender.is_peer()).map(|it| it.instructions);
    let instructions = own.sum::<f64>() / least(hashing().map(|peer| peer.instructions));
    let name = "instructions with the room's share, over the best hashing peer's";
    match instructions_limit {
        Some(limit) => findings.at_most(name, instructions, limit, ratio),
        None => findings.note(name, ratio(instructions)),
    }
    let micros = |entry: &Entry| entry.mean(|it| it.micros_per_frame);
    let time = micros(fdsync) / least(hashing().map(micros));
    findings.note("time over the best hashing peer's", ratio(time));

    let title = load.workload().to_string();
    let bar = |entry: &Entry, value| Bar::new(entry.contender.label(), value);
    let plain = peers().filter(|peer| !peer.contender.hashes());
    let bars = [fdsync].into_iter().chain(plain).map(|entry| bar(entry, entry.mean(bytes)));
    findings.plot(Chart::Bytes, &title, bars);
    let bars = [fdsync].into_iter().chain(hashing()).map(|entry| bar(entry, entry.instructions));
    findings.plot(Chart::Instructions, &title, bars);
}
