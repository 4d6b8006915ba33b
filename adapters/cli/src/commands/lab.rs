//! `fdsync lab`

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::value_parser;
use fdsync_lab::{Trial, Workload};

use crate::Fallible;
use crate::flags::{DAY_SECS, LinkFlags};
use crate::output::Output;

#[derive(clap::Args)]
pub(crate) struct Lab {
    /// What to run
    #[arg(value_parser = workloads())]
    workload: Workload,
    /// The same seed gives the same output: 0 to 2^64 - 1
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How long the match runs, in virtual time: 1 to 86400
    #[arg(long, value_name = "S", default_value_t = 60)]
    #[arg(value_parser = value_parser!(u32).range(1..=DAY_SECS))]
    seconds: u32,
    #[command(flatten)]
    link: LinkFlags,
}

fn workloads() -> impl TypedValueParser<Value = Workload> {
    let names = Workload::ALL.iter().map(|&workload| <&str>::from(workload));
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Workload>())
}

impl Lab {
    pub(super) fn run(self, output: Output) -> Fallible {
        let trial = Trial::new(self.workload).with_seed(self.seed).with_seconds(self.seconds);
        let report = trial.with_link(self.link.over(self.workload.link())).run()?;
        output.print(&report, &report)?;
        super::expect_agreement(report.hash_agreement)
    }
}
