//! The standard loads: repeatable, and within their targets.

use fdsync_lab::{Report, Trial, Workload};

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
fn without_loss_a_command_takes_half_the_round_trip() {
    let link = Workload::Stream.link().with_loss_percent(0);
    let report = Trial::new(Workload::Stream).with_link(link).with_seconds(10).run().unwrap();
    assert_eq!(report.latency_ms_p99, Some(50.0));
}

#[test]
fn a_figure_beyond_its_target_is_named() {
    let mut report = run(Workload::Duel, 1, 1);
    (report.hash_agreement, report.stalled_share) = (0.999, 0.006);
    assert!(report.missed_targets().starts_with(&["hash agreement", "stalled share"]));
    assert!(report.to_string().contains("0.60%   MISSED  target: at most 0.50%"), "{report}");
}

#[test]
fn a_hopeless_link_is_an_error() {
    let link = Workload::Duel.link().with_loss_percent(100);
    assert!(Trial::new(Workload::Duel).with_link(link).run().is_err());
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
