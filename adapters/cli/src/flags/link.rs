//! How bad a link is.

use clap::{Args, value_parser};
use fdsync_lab::Conditions;
use fdsync_smol::millis;

#[derive(Args)]
#[command(next_help_heading = "Link, between each client and the server")]
pub(crate) struct LinkFlags {
    /// The round trip: 0 to 10000
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(..=10_000))]
    rtt_ms: Option<u16>,
    /// The most that a datagram is delayed further: 0 to 10000
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(..=10_000))]
    jitter_ms: Option<u16>,
    /// The share of datagrams lost in each direction: 0 to 100
    #[arg(long, value_name = "PERCENT", value_parser = percent_as_ppm)]
    loss: Option<u32>,
    /// How many are lost in a row: 1 to 1000
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1000))]
    burst: Option<u16>,
    /// The share of datagrams that arrive twice: 0 to 100
    #[arg(long, value_name = "PERCENT", value_parser = percent_as_ppm)]
    duplicate: Option<u32>,
    /// Kilobits a second in each direction: 1 to 10000000, or 0 for no limit
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=10_000_000))]
    kbps: Option<u32>,
}

impl LinkFlags {
    /// `link`, changed by the flags that were given.
    pub(crate) fn over(&self, mut link: Conditions) -> Conditions {
        link = self.rtt_ms.map_or(link, |ms| link.with_rtt(millis(ms.into())));
        link = self.jitter_ms.map_or(link, |ms| link.with_jitter(millis(ms.into())));
        link = self.loss.map_or(link, |ppm| link.with_loss_ppm(ppm));
        link = self.burst.map_or(link, |count| link.with_burst(count));
        link = self.duplicate.map_or(link, |ppm| link.with_duplicate_ppm(ppm));
        self.kbps.map_or(link, |kbps| link.with_kbps(kbps))
    }
}

fn percent_as_ppm(text: &str) -> Result<u32, &'static str> {
    match text.strip_suffix('%').unwrap_or(text).parse::<f64>() {
        Ok(percent @ 0.0..=100.0) => Ok((percent * 10_000.0).round() as u32),
        _ => Err("expected a number from 0 to 100, such as 5 or 0.5"),
    }
}
