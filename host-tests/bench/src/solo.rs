//! `storm`, `rts`, `soak` and `range`, which no peer runs. The lab plays them.

use anyhow::Result;
use fdsync_workloads::{Report, Trial, Workload};

use crate::findings::{Findings, decimal, greatest, least, percent, whole};
use crate::{Options, meter};

/// A report for each seed.
pub fn run(trial: Trial, options: &Options) -> Result<Vec<Report>> {
    options.seeds().map(|seed| Ok(trial.with_seed(seed).run()?)).collect()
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
    println!("{}", reports[0]);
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
    Ok(())
}

/// Seed 0 alone, since a run has 60 reconnects and takes half a minute.
pub fn soak(options: &Options, findings: &mut Findings) -> Result<()> {
    let trial = Trial::new(Workload::Soak).with_seconds(30 * options.seconds);
    for (part, trial, p50, p95) in
        [("soak", trial, 450.0, 600.0), ("soak, no referee", trial.without_referee(), 650.0, 850.0)]
    {
        findings.part = part.into();
        let (report, cpu_time) = meter::time(|| trial.run());
        let reports = [report?];
        println!("{}", reports[0]);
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
