//! What a page plots, as numbers.

use crate::Workload;
use crate::sums::{in_ms, ratio};
use crate::watch::{Sample, Timeline};

/// In the order of [`PRIORITIES`](crate::watch::PRIORITIES).
const PRIORITY_NAMES: [&str; 4] = ["P0 control", "P1 inputs", "P2 reliable", "P3 realtime"];

pub(super) struct Chart {
    pub(super) title: &'static str,
    pub(super) unit: &'static str,
    pub(super) series: Vec<Series>,
    /// The series are parts of a whole.
    pub(super) is_stacked: bool,
}

pub(super) struct Series {
    pub(super) name: &'static str,
    /// One for each sample.
    pub(super) values: Vec<f64>,
}

/// Those that the workload has something to show on.
pub(super) fn charts(workload: Workload, timeline: &Timeline) -> Vec<Chart> {
    let series = |name, value: &dyn Fn(&Sample) -> f64| Series {
        name,
        values: timeline.samples.iter().map(value).collect(),
    };
    let chart = |title, unit, series| Chart { title, unit, series, is_stacked: false };
    let interval_ms = in_ms(timeline.interval);
    let per_sec = |count: u64| count as f64 * 1e3 / interval_ms / timeline.players as f64;

    let rtt = vec![
        series("mean", &|it| it.rtt_ms / it.readings.max(1) as f64),
        series("highest of any player", &|it| it.highest_rtt_ms),
    ];
    let buffer = vec![
        series("settled, waiting to be simulated", &|it| ratio(it.buffer_depth, it.readings)),
        series("predicted", &|it| ratio(it.predicted_frames, it.readings)),
    ];
    let rollbacks = vec![
        series("rollbacks", &|it| per_sec(it.rollbacks)),
        series("frames simulated again", &|it| per_sec(it.resimulated_frames)),
    ];
    let stalls = vec![
        series("ticks stalled", &|it| 100.0 * ratio(it.stalled_ticks, it.ticks)),
        series("time the room waited", &|it| 100.0 * in_ms(it.waited) / interval_ms),
        series("inputs stood in for", &|it| 100.0 * ratio(it.missing_inputs, it.inputs)),
    ];
    let sent = PRIORITY_NAMES.into_iter().enumerate();
    let sent = sent.map(|(class, name)| series(name, &|it| per_sec(it.bytes_sent[class])));
    let received = vec![series("all priorities", &|it| per_sec(it.bytes_received))];

    let has_match = workload != Workload::Fields;
    // Lockstep never rolls back, and state sync corrects only the player's own entity.
    let rolls_back = has_match && !matches!(workload, Workload::Rts | Workload::Range);
    let stacked = |title, series| Chart { is_stacked: true, ..chart(title, "a second", series) };
    let charts = [
        Some(chart("Round trip", "ms, smoothed", rtt)),
        has_match.then(|| chart("Buffer depth", "frames", buffer)),
        rolls_back.then(|| chart("Rollbacks", "a second", rollbacks)),
        has_match.then(|| chart("Stalls", "percent", stalls)),
        Some(stacked("Bytes sent, by priority", sent.collect())),
        Some(stacked("Bytes received", received)),
    ];
    charts.into_iter().flatten().collect()
}
