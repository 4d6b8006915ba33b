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
    /// How long the match runs, in virtual time: 1 to 86400. By default 600 for rts, 1800 for
    /// soak, 100 for fields and 60 for the others
    #[arg(long, value_name = "S")]
    #[arg(value_parser = value_parser!(u32).range(1..=DAY_SECS))]
    seconds: Option<u32>,
    /// Leave out the workload's referee, if it has one, so that snapshots come from players
    #[arg(long)]
    no_referee: bool,
    #[command(flatten)]
    link: LinkFlags,
}

fn workloads() -> impl TypedValueParser<Value = Workload> {
    let names = Workload::ALL.iter().map(|&workload| <&str>::from(workload));
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Workload>())
}

impl Lab {
    pub(super) fn run(self, output: Output) -> Fallible {
        let mut trial = Trial::new(self.workload).with_seed(self.seed);
        trial = self.seconds.map_or(trial, |seconds| trial.with_seconds(seconds));
        if self.no_referee {
            trial = trial.without_referee();
        }
        let report = trial.with_link(self.link.over(self.workload.link())).run()?;
        output.print(&report, &report)?;
        if report.store.is_some_and(|store| !store.store_converged) {
            return Err("the stores did not converge".into());
        }
        super::expect_agreement(report.hash_agreement)
    }
}
