//! `stream`: a 16-byte command each tick, timed until it is there in order. FDSync beside renet.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fdsync_core::{Instant, secs};
use fdsync_workloads::{Report, Trial, Workload};
use renet::{ChannelConfig, ConnectionConfig, RenetClient, RenetServer, SendType};

use crate::chart::{Bar, Chart};
use crate::findings::{Findings, decimal, greatest, mean, print_table, whole};
use crate::wire::Wire;
use crate::{Options, solo};

const RATE: u32 = 60;
const SENDER: usize = 0;
const SERVER: usize = 1;
const CHANNEL: u8 = 0;

struct Figures {
    p99_ms: f64,
    wire_bytes_per_s: f64,
}

pub fn compare(options: &Options, findings: &mut Findings) -> Result<()> {
    let reports = solo::run(Trial::new(Workload::Stream).with_seconds(options.seconds), options)?;
    let of_report = |report: &Report| Figures {
        p99_ms: report.latency_ms_p99.unwrap_or(f64::INFINITY),
        wire_bytes_per_s: report.wire_bytes_per_s,
    };
    let mut entries = vec![("FDSync", reports.iter().map(of_report).collect::<Vec<_>>())];
    if !options.no_peers {
        for (label, ms) in [("renet, resending at once", 0), ("renet, after 300 ms", 300)] {
            let run = |seed| run_renet(Duration::from_millis(ms), options.seconds, seed);
            entries.push((label, options.seeds().map(run).collect::<Result<_>>()?));
        }
    }
    let bytes = |seeds: &[Figures]| mean(seeds.iter().map(|it| it.wire_bytes_per_s));
    print_table(
        &["The sender", "Bytes/s", "99th percentile, ms"],
        entries.iter().map(|(label, seeds)| {
            let p99 = mean(seeds.iter().map(|it| it.p99_ms));
            vec![label.to_string(), whole(bytes(seeds)), whole(p99)]
        }),
    )?;

    solo::judge_agreement(&reports, findings);
    let worst = greatest(entries[0].1.iter().map(|it| it.p99_ms));
    findings.at_most("99th percentile in ms, worst seed", worst, 84.0, whole);
    if let [(_, fdsync), (_, renet), ..] = &entries[..] {
        let ratio = bytes(fdsync) / bytes(renet);
        findings.at_most("bytes over renet's, resending at once", ratio, 1.0, decimal);
        let bars = entries[..2].iter().map(|(label, seeds)| Bar::new(label, bytes(seeds)));
        findings.plot(Chart::Bytes, "stream", bars);
    }
    Ok(())
}

/// Both ends send once a tick, and take each datagram as it arrives. There is no transport layer,
/// so renet pays for no encryption.
fn run_renet(resend_time: Duration, seconds: u32, seed: u64) -> Result<Figures> {
    let channel = ChannelConfig {
        channel_id: CHANNEL,
        max_memory_usage_bytes: 5 << 20,
        send_type: SendType::ReliableOrdered { resend_time },
    };
    let config = ConnectionConfig { client_channels_config: vec![channel], ..Default::default() };
    let (mut client, mut server) = (RenetClient::new(config.clone()), RenetServer::new(config));
    client.set_connected();
    server.add_connection(0);

    let mut wire = Wire::new(2, Workload::Stream.link(), seed);
    let given_at = |tick: u32| Instant::ZERO + secs(tick.into()) / RATE;
    let (commands, mut latencies, mut wire_bytes) = (seconds * RATE, Vec::new(), 0);
    let mut buffer = [0; 2048];
    // The stream goes on for a while, so that the last commands that count are like any others.
    for tick in 0..commands + 5 * RATE {
        while let Some(arrival) = wire.next_arrival(SERVER).filter(|&at| at <= given_at(tick)) {
            wire.now = arrival;
            let (len, _) = wire.receive(SERVER, &mut buffer).context("a datagram is due")?;
            server.process_packet_from(&buffer[..len], 0)?;
            while let Some(command) = server.receive_message(0, CHANNEL) {
                let number = latencies.len() as u32;
                ensure!(command[..] == u128::from(number).to_le_bytes(), "renet broke the order");
                latencies.push(arrival - given_at(number));
            }
        }
        wire.now = given_at(tick);
        if tick == commands {
            wire_bytes = wire.wire_bytes(SENDER);
        }
        client.update(Duration::from_secs(1) / RATE);
        server.update(Duration::from_secs(1) / RATE);
        while let Some((len, _)) = wire.receive(SENDER, &mut buffer) {
            client.process_packet(&buffer[..len]);
        }
        // Nothing is compressed, so a number costs what random bytes do.
        client.send_message(CHANNEL, u128::from(tick).to_le_bytes().to_vec());
        client.get_packets_to_send().iter().for_each(|packet| wire.send(SENDER, SERVER, packet));
        server.get_packets_to_send(0)?.iter().for_each(|packet| wire.send(SERVER, SENDER, packet));
    }
    let latencies = latencies.get_mut(..commands as usize).context("renet lost commands")?;
    let p99 = *latencies.select_nth_unstable((latencies.len() * 99).div_ceil(100) - 1).1;
    Ok(Figures {
        p99_ms: p99.as_micros() as f64 / 1e3,
        wire_bytes_per_s: wire_bytes as f64 / f64::from(seconds),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn renet_trades_bytes_for_latency() {
        let [eager, patient] =
            [0, 300].map(|ms| run_renet(Duration::from_millis(ms), 10, 0).unwrap());
        assert!((50.0..=101.0).contains(&eager.p99_ms) && patient.p99_ms > 300.0);
        assert!(eager.wire_bytes_per_s > patient.wire_bytes_per_s);
    }
}
