//! Measures FDSync beside other libraries, and holds each figure against its target.
//!
//! [`rollback`], [`physics`], [`stream`] and [`fields`] have peers; [`solo`] and [`growth`] have
//! none. They share the [`wire`], the [`meter`] and the [`findings`]. docs/performance.md gives the
//! method.

mod callgrind;
mod chart;
mod fields;
mod findings;
mod growth;
mod heap;
mod meter;
mod physics;
mod realm;
#[cfg(feature = "replicon")]
mod replicon;
mod rollback;
mod solo;
mod stream;
mod wire;
mod workers;

use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::{Parser, Subcommand, ValueEnum, value_parser};

use self::findings::{Findings, print_line};
use self::rollback::{Bout, Load, RealTime};

const ELSEWHERE: &str = "Two targets have commands of their own:
  the server's capacity     fdsync load, as in docs/server.md
  the firmware's budgets    embedded-demo/firmware/check";

/// Measures FDSync beside ggrs, fortress-rollback, renet and yrs, and with the feature `replicon`
/// beside bevy_replicon.
///
/// It exits with 1 if a target is missed, and with 2 if something could not be measured.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
struct Options {
    /// The parts to run; all of them by default
    parts: Vec<Part>,
    /// Measure FDSync alone, which is quick and leaves out the targets that are ratios to a peer
    #[arg(long)]
    no_peers: bool,
    /// How many seeds to run, from 1 to 100
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u64).range(1..=100))]
    seeds: u64,
    /// The length of a match, from 1 to 600; that of the longer parts changes in proportion
    #[arg(long, default_value_t = 60, value_parser = value_parser!(u32).range(1..=600))]
    seconds: u32,
    /// Draw the charts into this folder
    #[arg(long, value_name = "FOLDER", conflicts_with = "no_peers")]
    charts: Option<PathBuf>,
    #[command(subcommand)]
    inner: Option<Inner>,
}

/// What runs under callgrind.
#[derive(Subcommand)]
enum Inner {
    /// It prints how many frames were played.
    #[command(hide = true)]
    Bout(Bout),
    #[command(hide = true)]
    Grow(growth::Grow),
    #[cfg(feature = "replicon")]
    #[command(hide = true)]
    Replay(replicon::Replay),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Part {
    Duel,
    Crowd,
    Noise,
    Detour,
    Stream,
    Fields,
    Storm,
    Rts,
    Physics,
    Range,
    #[cfg(feature = "replicon")]
    Replicon,
    Realm,
    Soak,
    Growth,
}

impl Options {
    fn seeds(&self) -> Range<u64> {
        0..self.seeds
    }
}

impl Part {
    fn load(self) -> Option<Load> {
        match self {
            Self::Duel => Some(Load::Duel),
            Self::Crowd => Some(Load::Crowd),
            Self::Noise => Some(Load::Noise),
            Self::Detour => Some(Load::Detour),
            _ => None,
        }
    }

    fn run(self, options: &Options, real_time: &RealTime, findings: &mut Findings) -> Result<()> {
        match self {
            Self::Duel => rollback::compare(Load::Duel, options, real_time, findings),
            Self::Crowd => rollback::compare(Load::Crowd, options, real_time, findings),
            Self::Noise => rollback::compare(Load::Noise, options, real_time, findings),
            Self::Detour => rollback::compare_detour(options, real_time, findings),
            Self::Stream => stream::compare(options, findings),
            Self::Fields => fields::compare(options, findings),
            Self::Storm => solo::storm(options, findings),
            Self::Rts => solo::rts(options, findings),
            Self::Physics => physics::compare(options, findings),
            Self::Range => solo::range(options, findings),
            #[cfg(feature = "replicon")]
            Self::Replicon => replicon::compare(options, findings),
            Self::Realm => realm::measure(options, findings),
            Self::Soak => solo::soak(options, findings),
            Self::Growth => growth::measure_all(options, findings),
        }
    }
}

fn run(options: &Options) -> Result<ExitCode> {
    match options.inner {
        Some(Inner::Bout(bout)) => print_line(bout.play()?.frames)?,
        Some(Inner::Grow(grow)) => grow.run()?,
        #[cfg(feature = "replicon")]
        Some(Inner::Replay(replay)) => replay.run()?,
        None => return run_parts(options),
    }
    Ok(ExitCode::SUCCESS)
}

fn run_parts(options: &Options) -> Result<ExitCode> {
    let parts = if options.parts.is_empty() { Part::value_variants() } else { &options.parts };
    let loads = Vec::from_iter(parts.iter().filter_map(|part| part.load()));
    if !loads.is_empty() || parts.contains(&Part::Growth) {
        callgrind::require()?;
    }
    if let Some(folder) = &options.charts {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {folder:?}"))?;
    }
    let real_time = RealTime::play(&loads, options)?;
    let (mut findings, mut failed) = (Findings::default(), Vec::new());
    for part in parts {
        let (name, began) = (format!("{part:?}").to_lowercase(), Instant::now());
        print_line(format_args!("## {name}\n"))?;
        findings.part.clone_from(&name);
        // One part's failure does not cost the minutes that the others take.
        if let Err(error) = part.run(options, &real_time, &mut findings) {
            complain(&error);
            failed.push(name);
        }
        print_line(format_args!("\nThis part took {} s.\n", began.elapsed().as_secs()))?;
    }
    print_line("## Targets\n")?;
    findings.print()?;
    print_line(format_args!("\nMissed: {}. {ELSEWHERE}", findings.misses()))?;
    if let Some(folder) = &options.charts {
        chart::draw_all(folder, &findings.panels)?;
    }
    ensure!(failed.is_empty(), "not measured to the end: {}", failed.join(", "));
    Ok(if findings.misses() == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn complain(error: &anyhow::Error) {
    // The exit status tells too.
    _ = writeln!(io::stderr(), "error: {error:#}");
}

fn main() -> ExitCode {
    run(&Options::parse()).unwrap_or_else(|error| {
        complain(&error);
        ExitCode::from(2)
    })
}
