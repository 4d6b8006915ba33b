//! `fdsync lab`

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::value_parser;
use fdsync_workloads::{NeverStarted, Page, Report, Trial, Workload};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::Fallible;
use crate::files::{check_writable, write_whole};
use crate::flags::{DAY_SECS, LinkFlags};
use crate::output::{Output, log};

/// A run that is over by then shows no progress bar.
const LONG_RUN: Duration = Duration::from_millis(500);
const BAR_STEPS: u64 = 1_000;

#[derive(clap::Args)]
pub(crate) struct LabArgs {
    /// What to run
    #[arg(value_parser = workloads())]
    workload: Workload,
    /// The same seed gives the same output: 0 to 2^64 - 1
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How long the match runs, in virtual time: 1 to 86400. By default 600 for rts and
    /// takeover, 1800 for soak, 100 for fields and 60 for the others
    #[arg(long, value_name = "S")]
    #[arg(value_parser = value_parser!(u32).range(1..=DAY_SECS))]
    seconds: Option<u32>,
    /// Leave out the workload's referee, if it has one, so that snapshots come from players
    #[arg(long)]
    no_referee: bool,
    /// Also write the figures, and plots over time, as one self-contained web page
    #[arg(long, value_name = "F.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    link: LinkFlags,
}

#[derive(Serialize)]
struct LabSummary<'a> {
    #[serde(flatten)]
    report: &'a Report,
    missed_targets: &'a [&'static str],
}

fn workloads() -> impl TypedValueParser<Value = Workload> {
    let names = Workload::ALL.iter().map(|&workload| <&str>::from(workload));
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Workload>())
}

impl LabArgs {
    pub(super) fn run(self, output: Output) -> Fallible {
        let mut trial = Trial::new(self.workload).with_seed(self.seed);
        trial = self.seconds.map_or(trial, |seconds| trial.with_seconds(seconds));
        if self.no_referee {
            trial = trial.without_referee();
        }
        trial = trial.with_link(self.link.over(self.workload.link()));

        self.write_report(check_writable)?;
        let page = observe(&trial, self.workload, output)?;
        let (report, missed_targets) = (page.report(), &page.report().missed_targets()[..]);
        output.print(report, LabSummary { report, missed_targets })?;
        self.write_report(|path| write_whole(path, page.to_string().as_bytes()))?;
        judge(report, trial.is_standard())
    }

    fn write_report(&self, write: impl FnOnce(&Path) -> io::Result<()>) -> Fallible {
        let Some(path) = &self.report else { return Ok(()) };
        write(path).map_err(|cause| format!("cannot write {}: {cause}", path.display()).into())
    }
}

fn observe(trial: &Trial, workload: Workload, output: Output) -> Result<Page, NeverStarted> {
    // It is drawn on standard error, and only if that is a terminal.
    let bar = if output.json { ProgressBar::hidden() } else { ProgressBar::new(BAR_STEPS) };
    let template = format!("{workload} {{wide_bar}} {{percent:>3}}%, {{eta:>3}} left");
    bar.set_style(ProgressStyle::with_template(&template).expect("the template is valid"));
    let shown = bar.clone();
    let page = trial.observe(move |share| {
        if shown.elapsed() >= LONG_RUN {
            shown.set_position((share * BAR_STEPS as f64) as u64);
        }
    });
    bar.finish_and_clear();
    page
}

/// On any run copies must agree and every player must get through. The other targets are set for a workload's own link and length.
fn judge(report: &Report, is_standard: bool) -> Fallible {
    if report.store.is_some_and(|store| !store.store_converged) {
        return Err("the stores did not converge".into());
    }
    super::expect_agreement(report.hash_agreement)?;
    if let failures @ [_, ..] = &report.failures()[..] {
        return Err(format!("the match did not hold: {}", failures.join(", ")).into());
    }
    match report.missed_targets().join(", ") {
        missed if missed.is_empty() => {}
        missed if is_standard => return Err(format!("targets missed: {missed}").into()),
        _ => log("note: a missed target fails only a run of the workload's own link and length"),
    }
    Ok(())
}

#[test]
fn a_missed_target_fails_only_a_standard_run_and_a_broken_match_fails_any() {
    let mut report = Trial::new(Workload::Stream).with_seconds(1).run().unwrap();
    report.latency_ms_p99 = None;
    let error = judge(&report, true).unwrap_err().to_string();
    assert!(error.starts_with("targets missed:") && error.contains("p99 latency"), "{error}");
    assert!(judge(&report, false).is_ok());
    let faults: [fn(&mut Report); 4] = [
        |it| it.hash_agreement = 0.99,
        |it| it.desyncs = 1,
        |it| it.stuck_players = 1,
        |it| it.commands.as_mut().unwrap().exactly_once_in_order = false,
    ];
    for fault in faults {
        let mut faulty = report.clone();
        fault(&mut faulty);
        assert!(judge(&faulty, false).is_err(), "{faulty}");
    }
}
