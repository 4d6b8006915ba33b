//! Measures FDSync beside other libraries, and holds each figure against its target.
//!
//! [`rollback`], [`stream`] and [`fields`] have peers; [`solo`] and [`growth`] have none. They
//! share the [`wire`], the [`meter`] and the [`findings`]. docs/performance.md gives the method.

mod callgrind;
mod chart;
mod fields;
mod findings;
mod growth;
mod heap;
mod meter;
mod rollback;
mod solo;
mod stream;
mod wire;

use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand, ValueEnum, value_parser};

use self::findings::Findings;
use self::rollback::{Bout, Load};

/// Measures FDSync beside ggrs, fortress-rollback, renet and yrs.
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Part {
    Duel,
    Crowd,
    Noise,
    Stream,
    Fields,
    Storm,
    Rts,
    Range,
    Soak,
    Growth,
}

impl Options {
    fn seeds(&self) -> Range<u64> {
        0..self.seeds
    }
}

impl Part {
    fn run(self, options: &Options, findings: &mut Findings) -> Result<()> {
        match self {
            Self::Duel => rollback::compare(Load::Duel, options, findings),
            Self::Crowd => rollback::compare(Load::Crowd, options, findings),
            Self::Noise => rollback::compare(Load::Noise, options, findings),
            Self::Stream => stream::compare(options, findings),
            Self::Fields => fields::compare(options, findings),
            Self::Storm => solo::storm(options, findings),
            Self::Rts => solo::rts(options, findings),
            Self::Range => solo::range(options, findings),
            Self::Soak => solo::soak(options, findings),
            Self::Growth => growth::measure_all(options, findings),
        }
    }
}

fn run(options: &Options) -> Result<ExitCode> {
    match options.inner {
        Some(Inner::Bout(bout)) => println!("{}", bout.play()?.frames),
        Some(Inner::Grow(grow)) => grow.run()?,
        None => return run_parts(options),
    }
    Ok(ExitCode::SUCCESS)
}

fn run_parts(options: &Options) -> Result<ExitCode> {
    let parts = if options.parts.is_empty() { Part::value_variants() } else { &options.parts };
    if parts
        .iter()
        .any(|part| matches!(part, Part::Duel | Part::Crowd | Part::Noise | Part::Growth))
    {
        callgrind::require()?;
    }
    if let Some(folder) = &options.charts {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {folder:?}"))?;
    }
    let mut findings = Findings::default();
    for part in parts {
        let name = format!("{part:?}").to_lowercase();
        println!("## {name}\n");
        findings.part.clone_from(&name);
        part.run(options, &mut findings).context(name)?;
        println!();
    }
    println!("## Targets\n");
    findings.print();
    println!("\nMissed: {}. Two targets have commands of their own:", findings.misses());
    println!("  the server's capacity     fdsync load, as in docs/server.md");
    println!("  the firmware's budgets    embedded-demo/firmware/check");
    if let Some(folder) = &options.charts {
        chart::draw_all(folder, &findings.panels)?;
    }
    Ok(if findings.misses() == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn main() -> ExitCode {
    run(&Options::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}
