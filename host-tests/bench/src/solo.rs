//! `storm`, `rts`, `soak` and `range`, which no peer runs. The lab plays them.

use anyhow::{Context, Result};
use fdsync_workloads::{Report, Shooting, Trial, Workload};

use crate::findings::{
    Findings, decimal, greatest, least, mean, percent, print_line, print_table, whole,
};
use crate::{Options, meter, workers};

/// A report for each seed.
pub fn run(trial: Trial, options: &Options) -> Result<Vec<Report>> {
    workers::on_every_core(options.seeds(), |seed| Ok(trial.with_seed(seed).run()?))
}

/// What must hold in every workload.
pub fn judge_agreement(reports: &[Report], findings: &mut Findings) {
    let agreement = least(reports.iter().map(|report| report.hash_agreement));
    findings.at_least("hash agreement", agreement, 1.0, percent);
    let landed: Vec<_> = reports.iter().filter_map(|report| report.commands).collect();
    if !landed.is_empty() {
        findings
            .holds("each command once, in order", landed.iter().all(|it| it.exactly_once_in_order));
    }
}

/// The greatest of a figure. One that is missing from a report is infinite.
fn worst(reports: &[Report], figure: impl Fn(&Report) -> Option<f64>) -> f64 {
    greatest(reports.iter().map(|report| figure(report).unwrap_or(f64::INFINITY)))
}

fn run_and_show(trial: Trial, options: &Options, findings: &mut Findings) -> Result<Vec<Report>> {
    let reports = run(trial, options)?;
    print_line(&reports[0])?;
    judge_agreement(&reports, findings);
    findings.at_most("disconnects", worst(&reports, |it| Some(it.disconnects as f64)), 0.0, whole);
    Ok(reports)
}

pub fn storm(options: &Options, findings: &mut Findings) -> Result<()> {
    let trial = Trial::new(Workload::Storm).with_seconds(options.seconds);
    let reports = run_and_show(trial, options, findings)?;
    let stalled = worst(&reports, |it| Some(it.stalled_share));
    findings.at_most("stalled, worst seed", stalled, 0.02, percent);
    let stand_ins = worst(&reports, |it| Some(it.stand_in_share));
    findings.at_most("stand-ins, worst seed", stand_ins, 0.02, percent);
    Ok(())
}

pub fn rts(options: &Options, findings: &mut Findings) -> Result<()> {
    let trial = Trial::new(Workload::Rts).with_seconds(10 * options.seconds);
    let reports = run_and_show(trial, options, findings)?;
    let rejoin = worst(&reports, |it| it.rejoin?.rejoin_ms);
    findings.at_most("ms until the restarted client plays, worst seed", rejoin, 5e3, whole);
    let stall = worst(&reports, |it| Some(it.rejoin?.others_stall_ms));
    findings.at_most("ms that another stalls in all, worst seed", stall, 1e3, whole);
    Ok(())
}

pub fn range(options: &Options, findings: &mut Findings) -> Result<()> {
    let trial = Trial::new(Workload::Range).with_seconds(options.seconds);
    let reports = run_and_show(trial, options, findings)?;
    let doubted = worst(&reports, |it| Some(1.0 - it.shooting?.hit_agreement));
    findings.at_least("hits confirmed, worst seed", 1.0 - doubted, 0.99, percent);
    let bytes = worst(&reports, |it| {
        Some(it.wire_bytes_per_s / it.shooting?.wire_bytes_per_s_without_interest)
    });
    findings.at_most("bytes over those without interest, worst seed", bytes, 0.25, decimal);
    print_shooting(&reports)
}

/// Each feature of state sync and its absence, over all seeds.
fn print_shooting(reports: &[Report]) -> Result<()> {
    let seeds = reports.iter().map(|it| Some((it.wire_bytes_per_s, it.shooting?)));
    let seeds = seeds.collect::<Option<Vec<_>>>().context("the lab gave no shooting")?;
    let row = |name: &str, show: fn(f64) -> String, figure: fn(f64, Shooting) -> f64| {
        let values = || seeds.iter().map(|&(bytes, shooting)| figure(bytes, shooting));
        vec![name.into(), show(mean(values())), show(least(values())), show(greatest(values()))]
    };
    let rows = [
        row("Hits confirmed", percent, |_, it| it.hit_agreement),
        row("without compensation", percent, |_, it| it.hit_agreement_uncompensated),
        row("Bytes/s", whole, |bytes, _| bytes),
        row("without interest", whole, |_, it| it.wire_bytes_per_s_without_interest),
        row("Response in ms", whole, |_, it| it.response_ms),
        row("without prediction", whole, |_, it| it.response_ms_without_prediction),
        row("Frozen frames", percent, |_, it| it.frozen_share),
        row("without interpolation", percent, |_, it| it.frozen_share_without_interpolation),
        row("Entities in sight", percent, |_, it| it.visible_share),
        row("Hits that a player sees", whole, |_, it| {
            it.hits_seen as f64 / f64::from(Workload::Range.players())
        }),
        row("Corrections", whole, |_, it| it.corrections as f64),
    ];
    print_line("")?;
    print_table(&["Over the seeds", "Mean", "Least", "Greatest"], rows)
}

/// Seed 0 alone, since a run has 60 reconnects and takes half a minute.
pub fn soak(options: &Options, findings: &mut Findings) -> Result<()> {
    let trial = Trial::new(Workload::Soak).with_seconds(30 * options.seconds);
    let runs = workers::on_every_core([trial, trial.without_referee()], |trial| {
        let (report, cpu_time) = meter::time(|| trial.run());
        Ok(([report?], cpu_time))
    })?;
    let targets = [("soak", 450.0, 600.0), ("soak, no referee", 650.0, 850.0)];
    for ((reports, cpu_time), (part, p50, p95)) in runs.into_iter().zip(targets) {
        findings.part = part.into();
        print_line(&reports[0])?;
        judge_agreement(&reports, findings);
        findings.holds("stores identical", reports[0].store.is_some_and(|it| it.store_converged));
        let median = worst(&reports, |it| it.reconnects?.reconnect_ms_p50);
        findings.at_most("median reconnect in ms", median, p50, whole);
        let tail = worst(&reports, |it| it.reconnects?.reconnect_ms_p95);
        findings.at_most("95th percentile in ms", tail, p95, whole);
        findings.at_most("seconds to run", cpu_time.as_secs_f64(), 60.0, whole);
    }
    Ok(())
}
