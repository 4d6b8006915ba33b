//! The figures for Prometheus. No label holds a name, so users cannot make the series multiply.

use std::sync::atomic::AtomicU64;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

use super::history::{History, Reading};

pub(super) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// The low ones are where a frame rate goes wrong.
const PERCENTS: [usize; 5] = [1, 5, 50, 95, 99];

type Label = [(&'static str, String); 1];

pub(super) fn render(history: &History) -> String {
    let (mut registry, stats) = (Registry::with_prefix("fdsync"), &history.stats);
    let matches = history.rooms.values().filter(|room| room.latest.stats.is_playing).count();
    for (name, help, value) in [
        ("rooms", "Open rooms", stats.rooms),
        ("matches", "Rooms in which a match is on", matches),
        ("connections", "Connected players and spectators", stats.connections),
    ] {
        registry.register(name, help, ConstGauge::new(value as i64));
    }
    for (name, help, value) in [
        ("ticks", "Ticks of all rooms", stats.ticks),
        ("late_ticks", "Ticks that were run half a tick late or more", stats.late_ticks),
        ("inputs", "Inputs that were settled", stats.inputs),
        ("stand_ins", "Inputs that were declared missing", stats.missing_inputs),
        ("stalls", "Ticks on which a client could not advance", stats.stalled_ticks),
        ("desyncs", "Times that a member's hash differed", stats.desyncs),
        ("reconnects", "Returns of users to their rooms", stats.reconnects),
        ("received_datagrams", "Datagrams received", stats.datagrams_received),
        ("received_bytes", "Bytes of those", stats.bytes_received),
        (
            "dropped_datagrams",
            "Datagrams of another protocol, or too many",
            stats.datagrams_dropped,
        ),
        ("sent_datagrams", "Datagrams sent", stats.datagrams_sent),
        ("sent_bytes", "Bytes of those", stats.bytes_sent),
        (
            "handshake_replies",
            "Answers to those with no genuine token yet",
            stats.handshake_replies,
        ),
    ] {
        registry.register(name, help, ConstCounter::new(value));
    }
    let refusals = Family::<Label, Counter>::default();
    for (reason, count) in &stats.refusals {
        refusals.get_or_create(&[("reason", format!("{reason:?}"))]).inc_by(*count);
    }
    registry.register("refusals", "Genuine tokens that were turned away", refusals);

    let mut percentiles = |name, help, figure: fn(&Reading) -> f32, per_unit: f64| {
        let family = Family::<Label, Gauge<f64, AtomicU64>>::default();
        for (percent, value) in
            PERCENTS.into_iter().zip(history.percentiles(figure, PERCENTS).into_iter().flatten())
        {
            let label = [("quantile", (percent as f64 / 100.).to_string())];
            // Reports have one decimal at most. The rest is the noise of an `f32`.
            family.get_or_create(&label).set((f64::from(value) * 10.).round() / (10. * per_unit));
        }
        registry.register(name, help, family);
    };
    percentiles("client_rtt_seconds", "Round trips", |it| it.rtt_ms, 1e3);
    percentiles("client_frame_rate", "Ticks a second that advanced", |it| it.frame_rate, 1.);
    percentiles("client_buffer_depth", "Settled frames in hand", |it| it.buffer_depth, 1.);
    percentiles("client_predicted_frames", "Unconfirmed frames", |it| it.predicted_frames, 1.);

    let mut text = String::new();
    encode(&mut text, &registry).expect("a string takes whatever is written to it");
    text
}
