//! `replicon`: the state sync of `range`, by FDSync and by bevy_replicon.
//!
//! The lab's bots play one match, of which [`recording`] keeps every frame and move. [`run`] plays
//! that through [`fdsync`] and through the [`peer`], and [`audit`] checks what their clients hold.

mod audit;
mod fdsync;
mod links;
mod peer;
mod playback;
mod recording;
mod run;

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use fdsync_lab::Conditions;
use fdsync_workloads::Workload;

use self::fdsync::FdSync;
use self::links::Links;
use self::peer::{Replicon, Settings, Shape};
use self::recording::{FRAMES_PER_UPDATE, PLAYERS, RATE, Recording};
use self::run::{Library, Run, WARM_UP};
use crate::findings::{Findings, decimal, least, mean, percent, print_line, print_table, whole};
use crate::meter::Role;
use crate::{Options, callgrind};

const LINK: Conditions = Workload::Range.link();
/// Of seed 0, under callgrind.
const COUNTED_SECONDS: u32 = 5;

/// A library with its settings. No one choice of the peer's is best at everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Entry {
    Fdsync,
    Plain,
    Eager,
    Frugal,
    Balanced,
    Whole,
}

impl Entry {
    fn label(self) -> &'static str {
        match self {
            Self::Fdsync => "FDSync",
            Self::Plain => "replicon, defaults",
            Self::Eager => "replicon, resending at once",
            Self::Frugal => "replicon, sending at 15 Hz",
            Self::Balanced => "replicon, at 15 Hz, resending at once",
            Self::Whole => "replicon, at 15 Hz, one component",
        }
    }

    /// FDSync has none.
    fn settings(self) -> Option<Settings> {
        let plain = Settings { shape: Shape::Split, frames_per_send: 1, resend_time: None };
        let frugal = Settings { frames_per_send: FRAMES_PER_UPDATE, ..plain };
        let at_once = Some(Duration::ZERO);
        match self {
            Self::Fdsync => None,
            Self::Plain => Some(plain),
            Self::Eager => Some(Settings { resend_time: at_once, ..plain }),
            Self::Frugal => Some(frugal),
            Self::Balanced => Some(Settings { resend_time: at_once, ..frugal }),
            Self::Whole => Some(Settings { shape: Shape::Whole, ..frugal }),
        }
    }

    fn warm_up(self, recording: &Rc<Recording>, link: Conditions, seed: u64) -> Result<Run<'_>> {
        let library: Box<dyn Library> = match self.settings() {
            Some(settings) => Box::new(Replicon::new(Rc::clone(recording), settings, seed)?),
            None => Box::new(FdSync::new(Rc::clone(recording), seed)?),
        };
        Run::warm_up(library, recording, Links::new(link, seed))
    }
}

/// What runs under callgrind.
#[derive(Args, Clone, Copy)]
pub struct Replay {
    entry: Entry,
    frames: u32,
    #[arg(long)]
    server: bool,
}

impl Replay {
    pub fn run(self) -> Result<()> {
        let recording = Rc::new(Recording::make(0, WARM_UP + self.frames)?);
        let role = if self.server { Role::Room } else { Role::Client };
        self.entry.warm_up(&recording, LINK, 0)?.bill(self.frames, role).map(drop)
    }
}

/// The server, and one of the clients, with how many there are.
const ROLES: [(Role, usize); 2] = [(Role::Room, 1), (Role::Client, PLAYERS)];

/// Of one seed.
struct Figures {
    /// These three are for one player and one second.
    bytes_up: f64,
    bytes_down: f64,
    datagrams: f64,
    in_sight: f64,
    wrong_share: f64,
    age_ms: f64,
    age_ms_p99: f64,
    /// These two are for one frame of each of the [`ROLES`].
    micros: [f64; 2],
    allocations: [f64; 2],
}

fn measure(entry: Entry, recording: &Rc<Recording>, seed: u64, frames: u32) -> Result<Figures> {
    let (traffic, mut audit) = entry.warm_up(recording, LINK, seed)?.audit(frames)?;
    // replicon acknowledges a change that waits for a lost message, and later skips it for a newer
    // change of another component. That is counted, so a split entity must be exact only without loss.
    let wrong = match entry.settings() {
        Some(Settings { shape: Shape::Split, .. }) => {
            entry.warm_up(recording, LINK.with_loss_percent(0), seed)?.audit(frames)?.1.wrong
        }
        _ => audit.wrong,
    };
    ensure!(wrong == 0, "{wrong} copies were not as the server had them");
    let (mut micros, mut allocations) = ([0.0; 2], [0.0; 2]);
    for (index, (role, machines)) in ROLES.into_iter().enumerate() {
        let (timed, bill) = entry.warm_up(recording, LINK, seed)?.bill(frames, role)?;
        ensure!(timed == traffic, "the timed run is not the one that was checked");
        let frames = f64::from(frames) * machines as f64;
        micros[index] = bill.cpu_time.as_secs_f64() * 1e6 / frames;
        allocations[index] = bill.allocations as f64 / frames;
    }
    let rank =
        (audit.ages.len() * 99).div_ceil(100).checked_sub(1).context("no target was seen")?;
    let player_seconds = PLAYERS as f64 * f64::from(frames) / f64::from(RATE);
    Ok(Figures {
        bytes_up: traffic.bytes_up as f64 / player_seconds,
        bytes_down: traffic.bytes_down as f64 / player_seconds,
        datagrams: traffic.datagrams as f64 / player_seconds,
        in_sight: audit.copies as f64 / audit.looks as f64,
        wrong_share: audit.wrong as f64 / audit.copies as f64,
        age_ms: mean(audit.ages.iter().map(|age| age.as_micros() as f64 / 1e3)),
        age_ms_p99: audit.ages.select_nth_unstable(rank).1.as_micros() as f64 / 1e3,
        micros,
        allocations,
    })
}

/// For one frame of each of the [`ROLES`].
fn count_instructions(entry: Entry, frames: u32) -> Result<[f64; 2]> {
    let (name, mut counts) = (format!("{entry:?}").to_lowercase(), [0.0; 2]);
    for (count, (role, machines)) in counts.iter_mut().zip(ROLES) {
        let mut arguments = vec!["replay".into(), name.clone(), frames.to_string()];
        arguments.extend((role == Role::Room).then(|| "--server".into()));
        let profile = format!("replicon.{name}.{role:?}").to_lowercase();
        let (instructions, _) = callgrind::count(&profile, &arguments)?;
        *count = instructions as f64 / f64::from(frames) / machines as f64;
    }
    Ok(counts)
}

struct Row {
    entry: Entry,
    seeds: Vec<Figures>,
    instructions: [f64; 2],
}

impl Row {
    fn mean(&self, figure: impl Fn(&Figures) -> f64) -> f64 {
        mean(self.seeds.iter().map(figure))
    }
}

pub fn compare(options: &Options, findings: &mut Findings) -> Result<()> {
    callgrind::require()?;
    let entries = if options.no_peers { &[Entry::Fdsync] } else { Entry::value_variants() };
    let row = |&entry| Row { entry, seeds: Vec::new(), instructions: [f64::NAN; 2] };
    let (mut rows, frames) = (Vec::from_iter(entries.iter().map(row)), options.seconds * RATE);
    // Seed by seed, so that other work slows all entries alike.
    for seed in options.seeds() {
        let recording = Rc::new(Recording::make(seed, WARM_UP + frames)?);
        for Row { entry, seeds, .. } in &mut rows {
            let figures = measure(*entry, &recording, seed, frames);
            seeds.push(figures.with_context(|| format!("{}, seed {seed}", entry.label()))?);
        }
    }
    for row in &mut rows {
        row.instructions = count_instructions(row.entry, frames.min(COUNTED_SECONDS * RATE))?;
    }
    print(&rows)?;
    if let [fdsync, peers @ ..] = &rows[..]
        && !peers.is_empty()
    {
        let mut note = |name: &str, figure: fn(&Row) -> f64| {
            let ratio = figure(fdsync) / least(peers.iter().map(figure));
            findings.note(&format!("{name} over replicon's best"), decimal(ratio));
        };
        note("bytes", |row| row.mean(|it| it.bytes_up + it.bytes_down));
        note("mean age", |row| row.mean(|it| it.age_ms));
        note("age's 99th percentile", |row| row.mean(|it| it.age_ms_p99));
        note("the server's instructions", |row| row.instructions[0]);
        note("a client's instructions", |row| row.instructions[1]);
    }
    Ok(())
}

fn print(rows: &[Row]) -> Result<()> {
    let tenths = |value: f64| format!("{value:.1}");
    print_table(
        &[
            "A player",
            "Bytes/s up",
            "Down",
            "Both",
            "Datagrams/s",
            "In sight",
            "Age, ms",
            "p99",
            "Wrong",
        ],
        rows.iter().map(|row| {
            vec![
                row.entry.label().into(),
                whole(row.mean(|it| it.bytes_up)),
                whole(row.mean(|it| it.bytes_down)),
                whole(row.mean(|it| it.bytes_up + it.bytes_down)),
                whole(row.mean(|it| it.datagrams)),
                tenths(row.mean(|it| it.in_sight)),
                tenths(row.mean(|it| it.age_ms)),
                whole(row.mean(|it| it.age_ms_p99)),
                percent(row.mean(|it| it.wrong_share)),
            ]
        }),
    )?;
    for (index, title) in ["A frame of the server", "A frame of a client"].into_iter().enumerate() {
        print_line("")?;
        print_table(
            &[title, "Allocations", "Instructions", "µs"],
            rows.iter().map(|row| {
                vec![
                    row.entry.label().into(),
                    tenths(row.mean(|it| it.allocations[index])),
                    whole(row.instructions[index]),
                    tenths(row.mean(|it| it.micros[index])),
                ]
            }),
        )?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_passes_the_audit_with_the_same_entities_in_sight() {
        let frames = 3 * RATE;
        let recording = Rc::new(Recording::make(0, WARM_UP + frames).unwrap());
        let of = |&entry| measure(entry, &recording, 0, frames).unwrap();
        let all = Vec::from_iter(Entry::value_variants().iter().map(of));
        for figures in &all {
            assert!((figures.in_sight / all[0].in_sight - 1.0).abs() < 0.01);
            // No copy arrives sooner than the link allows.
            assert!(figures.age_ms > 50.0 && figures.age_ms_p99 > figures.age_ms);
        }
        assert!(all[Entry::Frugal as usize].datagrams < all[Entry::Plain as usize].datagrams);
    }
}
