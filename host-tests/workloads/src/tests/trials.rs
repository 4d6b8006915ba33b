//! The standard loads: repeatable, and within their targets.

use crate::{Report, Trial, Workload};

fn run(workload: Workload, seed: u64, seconds: u32) -> Report {
    Trial::new(workload).with_seed(seed).with_seconds(seconds).run().unwrap()
}

#[track_caller]
fn assert_meets_its_targets(workload: Workload, rate: u32) -> Report {
    let report = run(workload, 1, 60);
    assert!(report.missed_targets().is_empty(), "{report}");
    assert!(report.frames.abs_diff(60 * rate) < 2 * rate, "{report}");
    report
}

#[test]
fn one_seed_gives_the_same_output_and_another_seed_another() {
    for &workload in Workload::ALL {
        let [first, again, other] = [1, 1, 2].map(|seed| run(workload, seed, 3));
        assert_eq!(first, again);
        assert_ne!(first.last_hash, other.last_hash);
        assert_ne!(first.wire_bytes_per_s, other.wire_bytes_per_s);
    }
}

#[test]
fn duel_meets_its_targets() {
    assert_meets_its_targets(Workload::Duel, 60);
}

#[test]
fn crowd_meets_its_targets() {
    assert_meets_its_targets(Workload::Crowd, 20);
}

#[test]
fn noise_meets_its_targets() {
    let report = assert_meets_its_targets(Workload::Noise, 20);
    // Random inputs cannot be compressed: one's own go up, and seven others' come down.
    assert!(report.wire_bytes_per_s > f64::from(8 * 64 * 20));
}

#[test]
fn storm_meets_its_targets() {
    let commands = assert_meets_its_targets(Workload::Storm, 30).commands.unwrap();
    assert!(commands.sent.abs_diff(4 * 60) <= 8, "{commands:?}");
}

#[test]
fn stream_meets_its_targets() {
    let commands = assert_meets_its_targets(Workload::Stream, 60).commands.unwrap();
    assert!(commands.sent.abs_diff(60 * 60) <= 36, "{commands:?}");
}

#[test]
fn rts_meets_its_targets_with_a_full_state() {
    let report = assert_meets_its_targets(Workload::Rts, 20);
    let (rejoin, commands) = (report.rejoin.unwrap(), report.commands.unwrap());
    assert!(rejoin.state_bytes.abs_diff(200_000) < 200, "{report}");
    // 200 KB take that long to leave the donor at 1 Mbit/s.
    assert!(rejoin.rejoin_ms > Some(1_600.0), "{report}");
    assert!(commands.sent.abs_diff(6 * 2 * 60) <= 20, "{report}");
    assert_eq!(serde_json::to_value(&report).unwrap()["rejoin_ms"].as_f64(), rejoin.rejoin_ms);
}

#[test]
fn soak_times_an_outage_and_a_restart_each_minute_and_ends_with_identical_stores() {
    let trial = Trial::new(Workload::Soak).with_seconds(120);
    for (trial, has_referee, target) in [(trial, true, 450), (trial.without_referee(), false, 650)]
    {
        let report = trial.run().unwrap();
        let all = report.reconnects.unwrap();
        assert_eq!((report.has_referee, report.hash_agreement), (has_referee, 1.0));
        assert_eq!((all.reconnects, all.outages.count, all.restarts.count), (4, 2, 2), "{report}");
        // Half a round trip brings the first frame, and a handshake takes two whole ones.
        assert!(all.outages.ms_p50 > Some(50.0) && all.restarts.ms_p50 > Some(200.0), "{report}");
        assert_eq!(
            all.reconnect_ms_p95,
            all.outages.ms_p95.zip(all.restarts.ms_p95).map(|(a, b)| a.max(b))
        );
        assert!(report.to_string().contains(&format!("target: at most {target}\n")), "{report}");
        let json = serde_json::to_value(&report).unwrap();
        for key in ["reconnects", "reconnect_ms_p50", "reconnect_ms_p95"] {
            assert!(json[key].is_number(), "{key} in {json}");
        }
        assert!(json["objects"] == 10_000 && json["store_converged"] == true, "{json}");
        let (store, told) = (report.store.unwrap(), report.contention.unwrap());
        assert!(store.writes.abs_diff(120_000) < 200, "{report}");
        assert!(told.overruled_writes > 100 && told.refused_commits == 0, "{report}");
    }
}

#[test]
fn fields_meets_its_targets() {
    let report = run(Workload::Fields, 1, 10);
    assert!(report.missed_targets().is_empty(), "{report}");
    let costs = report.field_costs.unwrap();
    assert_eq!(report.store.unwrap().writes, 100_000);
    // A random value takes two bytes, and a random choice of 100 among 40,000 fields more than one.
    assert!(costs.bytes_per_update_up.min(costs.bytes_per_update_down) > 3.0, "{report}");
    assert!(costs.client_bytes.min(costs.room_bytes) > 1 << 20, "{report}");
    let json = serde_json::to_value(&report).unwrap();
    assert!(json["bytes_per_update"].is_number() && json["store_converged"] == true, "{json}");
}

#[test]
fn stores_that_differ_miss_the_target() {
    let mut report = run(Workload::Fields, 1, 1);
    report.store.as_mut().unwrap().store_converged = false;
    assert!(report.missed_targets().contains(&"stores"), "{report}");
}

#[test]
fn a_client_that_never_gets_back_misses_the_target() {
    let mut report = run(Workload::Rts, 1, 1);
    report.rejoin.as_mut().unwrap().rejoin_ms = None;
    assert!(report.missed_targets().contains(&"rejoin in ms"), "{report}");
    assert_eq!(report.failures(), ["rejoin in ms"]);
}

#[test]
fn a_link_too_slow_for_the_state_is_a_failure_and_no_share_passes_one() {
    let link = Workload::Rts.link().with_kbps(24);
    let report = Trial::new(Workload::Rts).with_link(link).with_seconds(5).run().unwrap();
    assert!(report.failures().contains(&"stuck players"), "{report}");

    let link = Workload::Duel.link().with_rtt(fdsync_core::millis(900)).with_loss_percent(50);
    let report = Trial::new(Workload::Duel).with_link(link).with_seconds(10).run().unwrap();
    assert!((0.1..=1.0).contains(&report.stalled_share), "{report}");
    assert_eq!(crate::stalled_share(0.75, 0.5), 0.875);
}

#[test]
fn without_loss_a_command_takes_half_the_round_trip() {
    let link = Workload::Stream.link().with_loss_percent(0);
    let report = Trial::new(Workload::Stream).with_link(link).with_seconds(10).run().unwrap();
    assert_eq!(report.latency_ms_p99, Some(50.0));
}

#[test]
fn a_figure_beyond_its_target_is_named() {
    let mut report = run(Workload::Crowd, 1, 1);
    (report.hash_agreement, report.stalled_share) = (0.999, 0.006);
    assert!(report.missed_targets().starts_with(&["hash agreement", "stalled share"]));
    assert!(report.to_string().contains("0.60%   MISSED  target: at most 0.50%"), "{report}");
}

#[test]
fn a_hopeless_link_is_an_error() {
    for workload in [Workload::Duel, Workload::Fields] {
        let link = workload.link().with_loss_percent(100);
        assert!(Trial::new(workload).with_link(link).run().is_err());
    }
}

#[test]
fn a_report_has_the_keys_that_scripts_read() {
    let json = serde_json::to_value(run(Workload::Stream, 1, 1)).unwrap();
    assert_eq!(json["workload"], "stream");
    for key in [
        "frames",
        "hash_agreement",
        "wire_bytes_per_s",
        "stalled_share",
        "stand_in_share",
        "rollback_depth_mean",
        "resimulated_per_frame",
        "latency_ms_p99",
    ] {
        assert!(json[key].is_number(), "{key} in {json}");
    }
}

#[test]
fn workloads_are_known_by_their_names() {
    for &workload in Workload::ALL {
        assert_eq!(workload.to_string().parse(), Ok(workload));
    }
    let error = "dual".parse::<Workload>().unwrap_err().to_string();
    assert!(error.starts_with("there is no workload `dual`; the workloads are duel, "), "{error}");
}

#[test]
fn range_meets_its_targets_and_each_feature_makes_its_difference() {
    let report = run(Workload::Range, 1, 15);
    let it = report.shooting.unwrap();
    assert!(report.missed_targets().is_empty() && it.hits_seen > 200, "{report}");
    assert!((0.08..0.14).contains(&it.visible_share), "{report}");
    assert!(it.hit_agreement_uncompensated < 0.7, "{report}");
    assert!(it.response_ms < 50.0 && it.response_ms_without_prediction > 100.0, "{report}");
    assert!(it.frozen_share < 0.03 && it.frozen_share_without_interpolation > 0.7, "{report}");
}

#[test]
fn takeover_kills_its_server_twice_a_minute_and_loses_nothing() {
    let report = Trial::new(Workload::Takeover).with_seconds(60).run().unwrap();
    let takeovers = report.takeovers.unwrap();
    assert_eq!((takeovers.takeovers, report.missed_targets()), (2, vec![]), "{report}");
    assert!(takeovers.takeover_ms_p50 > Some(200.0), "{report}");
}

#[test]
fn detour_meets_its_target_on_every_seed() {
    for seed in 0..5 {
        let report = run(Workload::Detour, seed, 60);
        assert!(report.missed_targets().is_empty(), "{report}");
    }
}
