//! What each workload should achieve.

use crate::run::PATIENCE;
use crate::sums::in_ms;
use crate::{Report, Shooting, Workload};

pub(crate) struct Figure {
    pub(crate) name: &'static str,
    pub(crate) shown: String,
    pub(crate) target: Option<Target>,
}

pub(crate) struct Target {
    pub(crate) shown: String,
    is_met: bool,
}

impl Figure {
    pub(crate) fn is_missed(&self) -> bool {
        self.target.as_ref().is_some_and(|target| !target.is_met)
    }
}

/// The most that each figure may be.
#[derive(Default)]
struct Limits {
    wire_bytes_per_s: Option<f64>,
    /// For the stalled share and the stand-in share, each.
    share: Option<f64>,
    rollback_depth: Option<f64>,
    resimulated_per_frame: Option<f64>,
    disconnects: Option<f64>,
    latency_ms: Option<f64>,
    rejoin_ms: Option<f64>,
    others_stall_ms: Option<f64>,
    reconnect_ms_p50: Option<f64>,
    reconnect_ms_p95: Option<f64>,
    takeover_ms_p95: Option<f64>,
    refused_commands: Option<f64>,
    refused_commits: Option<f64>,
    bytes_per_update: Option<f64>,
    replica_bytes: Option<f64>,
    /// The least.
    hit_agreement: Option<f64>,
}

impl Limits {
    fn of(report: &Report) -> Self {
        let base =
            || Self { disconnects: Some(0.0), refused_commands: Some(0.0), ..Self::default() };
        // Set against the better of ggrs 0.13 and fortress-rollback 0.13 on the same load.
        let against_peer = |peer_bytes: f64, fraction: f64, peer_depth: f64| Self {
            wire_bytes_per_s: Some(peer_bytes * fraction),
            share: Some(0.005),
            rollback_depth: Some(peer_depth + 0.25),
            ..base()
        };
        match report.workload {
            Workload::Duel => against_peer(15_900.0, 0.35, 1.55),
            Workload::Crowd => against_peer(60_000.0, 0.17, 1.30),
            Workload::Noise => against_peer(123_600.0, 0.25, 1.28),
            Workload::Detour => {
                Self { share: Some(0.005), resimulated_per_frame: Some(0.02), ..base() }
            }
            Workload::Storm => Self { share: Some(0.02), ..base() },
            // Set against renet 2.0 with no resend delay, which takes 13,243 bytes a second.
            Workload::Stream => {
                Self { wire_bytes_per_s: Some(13_242.0), latency_ms: Some(84.0), ..base() }
            }
            Workload::Rts => {
                Self { rejoin_ms: Some(5_000.0), others_stall_ms: Some(1_000.0), ..base() }
            }
            Workload::Soak => {
                let (p50, p95) = if report.has_referee { (450.0, 600.0) } else { (650.0, 850.0) };
                Self {
                    reconnect_ms_p50: Some(p50),
                    reconnect_ms_p95: Some(p95),
                    refused_commits: Some(0.0),
                    ..Self::default()
                }
            }
            Workload::Takeover => Self {
                takeover_ms_p95: Some(1_000.0),
                refused_commits: Some(0.0),
                ..Self::default()
            },
            Workload::Range => Self {
                wire_bytes_per_s: report
                    .shooting
                    .map(|it| it.wire_bytes_per_s_without_interest / 4.0),
                hit_agreement: Some(0.99),
                ..base()
            },
            Workload::Fields => {
                Self { bytes_per_update: Some(7.0), replica_bytes: Some(2e6), ..Self::default() }
            }
        }
    }
}

pub(crate) fn figures(report: &Report) -> Vec<Figure> {
    let limits = if report.is_standard_link { Limits::of(report) } else { Limits::default() };
    let decimal = |value| format!("{value:.2}");

    let mut figures = vec![
        Figure {
            name: "hash agreement",
            shown: percent(report.hash_agreement),
            target: Some(Target { shown: "100%".into(), is_met: report.hash_agreement == 1.0 }),
        },
        at_most("wire bytes/s", report.wire_bytes_per_s, limits.wire_bytes_per_s, whole),
    ];
    if report.workload != Workload::Fields {
        figures.extend([
            at_most("stalled share", report.stalled_share, limits.share, percent),
            at_most("stand-in share", report.stand_in_share, limits.share, percent),
            at_most(
                "mean rollback depth",
                report.rollback_depth_mean,
                limits.rollback_depth,
                decimal,
            ),
            at_most("disconnects", report.disconnects as f64, limits.disconnects, whole),
            at_most("desyncs", report.desyncs as f64, Some(0.0), whole),
            at_most("stuck players", report.stuck_players as f64, Some(0.0), whole),
        ]);
    }
    figures.extend(report.commands.map(|commands| Figure {
        name: "commands landed",
        shown: format!("{} of {}", commands.landed, commands.sent - commands.lost_in_restart),
        target: Some(Target {
            shown: "each once, in order".into(),
            is_met: commands.exactly_once_in_order,
        }),
    }));
    let refused = report.commands.map(|commands| commands.refused as f64);
    figures
        .extend(refused.map(|it| at_most("refused commands", it, limits.refused_commands, whole)));
    if report.workload == Workload::Detour {
        let (value, limit) = (report.resimulated_per_frame, limits.resimulated_per_frame);
        figures.push(at_most("resimulated a frame", value, limit, |it| format!("{it:.4}")));
    }
    if report.workload == Workload::Stream {
        let latency = report.latency_ms_p99.unwrap_or(f64::INFINITY);
        figures.push(at_most("p99 latency in ms", latency, limits.latency_ms, decimal));
    }
    if let Some(rejoin) = report.rejoin {
        figures.extend([
            at_most("state bytes", rejoin.state_bytes as f64, None, whole),
            time("rejoin in ms", rejoin.rejoin_ms, limits.rejoin_ms.or(Some(in_ms(PATIENCE)))),
            time("others' stall in ms", Some(rejoin.others_stall_ms), limits.others_stall_ms),
        ]);
    }
    if let Some(all) = report.reconnects {
        let failed = all.failed_reconnects as f64;
        figures.extend([
            at_most("reconnects", all.reconnects as f64, None, whole),
            at_most("failed reconnects", failed, Some(0.0), whole),
            time("p50 reconnect in ms", all.reconnect_ms_p50, limits.reconnect_ms_p50),
            time("p95 reconnect in ms", all.reconnect_ms_p95, limits.reconnect_ms_p95),
            time("p50 after an outage", all.outages.ms_p50, None),
            time("p95 after an outage", all.outages.ms_p95, None),
            time("p50 after a restart", all.restarts.ms_p50, None),
            time("p95 after a restart", all.restarts.ms_p95, None),
        ]);
    }
    if let Some(all) = report.takeovers {
        figures.extend([
            at_most("takeovers", all.takeovers as f64, None, whole),
            time("p50 takeover in ms", all.takeover_ms_p50, None),
            time("p95 takeover in ms", all.takeover_ms_p95, limits.takeover_ms_p95),
            at_most("changed frames", all.changed_frames as f64, Some(0.0), whole),
            at_most("lost commits", all.lost_commits as f64, Some(0.0), whole),
        ]);
    }
    if let Some(store) = report.store {
        figures.extend([
            at_most("objects", store.objects as f64, None, whole),
            at_most("writes", store.writes as f64, None, whole),
            Figure {
                name: "stores",
                shown: if store.store_converged { "identical" } else { "different" }.into(),
                target: Some(Target { shown: "identical".into(), is_met: store.store_converged }),
            },
        ]);
    }
    if let Some(told) = report.contention {
        figures.extend([
            at_most("overruled writes", told.overruled_writes as f64, None, whole),
            at_most("refused commits", told.refused_commits as f64, limits.refused_commits, whole),
        ]);
    }
    if let Some(costs) = report.field_costs {
        figures.extend([
            at_most(
                "bytes a write, up",
                costs.bytes_per_update_up,
                limits.bytes_per_update,
                decimal,
            ),
            at_most(
                "bytes a write, down",
                costs.bytes_per_update_down,
                limits.bytes_per_update,
                decimal,
            ),
            at_most("bytes of a client", costs.client_bytes as f64, limits.replica_bytes, whole),
            at_most("bytes of the room", costs.room_bytes as f64, None, whole),
            at_most(
                "without its members",
                costs.room_replica_bytes as f64,
                limits.replica_bytes,
                whole,
            ),
        ]);
    }
    figures.extend(report.shooting.into_iter().flat_map(|it| of_shooting(it, &limits)));
    figures
}

fn of_shooting(shooting: Shooting, limits: &Limits) -> [Figure; 10] {
    let plain = |name, value, show| at_most(name, value, None, show);
    let target = limits.hit_agreement.map(|least| Target {
        shown: format!("at least {}", percent(least)),
        is_met: shooting.hit_agreement >= least,
    });
    [
        plain(
            "bytes/s, no interest",
            shooting.wire_bytes_per_s_without_interest,
            whole as fn(_) -> _,
        ),
        plain("entities in sight", shooting.visible_share, percent),
        plain("hits seen", shooting.hits_seen as f64, whole),
        Figure { target, ..plain("hits confirmed", shooting.hit_agreement, percent) },
        plain("  no compensation", shooting.hit_agreement_uncompensated, percent),
        plain("response in ms", shooting.response_ms, whole),
        plain("  no prediction", shooting.response_ms_without_prediction, whole),
        plain("frozen frames", shooting.frozen_share, percent),
        plain("  no interpolation", shooting.frozen_share_without_interpolation, percent),
        plain("corrections", shooting.corrections as f64, whole),
    ]
}

fn percent(share: f64) -> String {
    format!("{:.2}%", share * 100.0)
}

fn whole(value: f64) -> String {
    format!("{value:.0}")
}

/// What never came to pass misses any limit.
fn time(name: &'static str, ms: Option<f64>, limit: Option<f64>) -> Figure {
    at_most(name, ms.unwrap_or(f64::INFINITY), limit, whole)
}

fn at_most(name: &'static str, value: f64, limit: Option<f64>, show: fn(f64) -> String) -> Figure {
    let target =
        |limit| Target { shown: format!("at most {}", show(limit)), is_met: value <= limit };
    Figure { name, shown: show(value), target: limit.map(target) }
}
