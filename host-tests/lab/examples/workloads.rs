//! Prints every workload's figures: `cargo run -p fdsync-lab --example workloads [SEED]`.

use std::error::Error;

use fdsync_lab::{Trial, Workload};

fn main() -> Result<(), Box<dyn Error>> {
    let seed = std::env::args().nth(1).map_or(Ok(0), |seed| seed.parse())?;
    for &workload in Workload::ALL {
        let trial = Trial::new(workload).with_seed(seed);
        let report = trial.run()?;
        println!("{report}\n");
        if report.has_referee {
            println!("{}\n", trial.without_referee().run()?);
        }
    }
    Ok(())
}
