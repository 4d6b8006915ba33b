//! `fields`: one client writes objects at random and another reads them. FDSync beside yrs.

mod store;
mod yrs;

pub use store::run as run_store;

use std::time::Duration;

use anyhow::{Context, Result};
use fdsync_core::math::Rng;
use fdsync_workloads::{Trial, Workload};

use self::yrs::Encoding;
use crate::chart::{Bar, Chart};
use crate::findings::{Findings, decimal, least, print_table};
use crate::{Options, solo};

const OBJECTS: usize = 10_000;
const WRITES_PER_COMMIT: usize = 100;

/// The objects and the writes, which are the same for every library.
pub struct Script {
    objects: usize,
    /// All of one length and end to end, so that fetching one costs next to nothing.
    names: String,
    name_len: usize,
    commits: usize,
}

#[derive(Clone, Copy)]
struct Write {
    object: usize,
    field: usize,
    value: u16,
}

impl Script {
    pub fn new(objects: usize, commits: usize) -> Self {
        let name_len = (objects - 1).to_string().len();
        let names = (0..objects).map(|number| format!("{number:0name_len$}")).collect();
        Self { objects, names, name_len, commits }
    }

    fn name(&self, object: usize) -> &str {
        &self.names[object * self.name_len..][..self.name_len]
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        (0..self.objects).map(|object| self.name(object))
    }

    fn commits(&self) -> impl Iterator<Item = [Write; WRITES_PER_COMMIT]> {
        let mut rng = Rng::new(0);
        let mut write = move |_| Write {
            object: rng.below(self.objects as u32) as usize,
            field: rng.below(4) as usize,
            value: rng.next_u32() as u16,
        };
        (0..self.commits).map(move |_| std::array::from_fn(&mut write))
    }

    fn writes(&self) -> f64 {
        (self.commits * WRITES_PER_COMMIT) as f64
    }

    /// What the reader must have in the end, by object and field.
    fn outcome(&self) -> Vec<[u16; 4]> {
        let mut values = vec![[0; 4]; self.objects];
        self.commits().flatten().for_each(|it| values[it.object][it.field] = it.value);
        values
    }
}

/// What the writes cost, once both sides had the objects.
pub struct Costs {
    cpu_time: Duration,
    allocations: u64,
    /// On the worse hop.
    bytes: u64,
    /// What the reader holds in the end.
    replica_bytes: usize,
}

pub fn compare(options: &Options, findings: &mut Findings) -> Result<()> {
    // A million writes, unless the run is shortened.
    let seconds = (options.seconds * 100).div_ceil(60);
    let script = Script::new(OBJECTS, seconds as usize * 100);
    // FDSync's short run is repeated around the long ones, so that all meet the same machine.
    let (mut own_runs, mut entries) = (vec![store::run(&script)?], Vec::new());
    for (label, encoding) in
        [("yrs, v1 encoding", Encoding::V1), ("yrs, v2 encoding", Encoding::V2)]
    {
        if !options.no_peers {
            entries.push((label, yrs::run(&script, encoding)?));
        }
        own_runs.push(store::run(&script)?);
    }
    own_runs.sort_by_key(|costs| costs.cpu_time);
    entries.insert(0, ("FDSync", own_runs.swap_remove(1)));
    let figures = |costs: &Costs| {
        [
            costs.bytes as f64 / script.writes(),
            costs.cpu_time.as_secs_f64() * 1e6 / script.writes(),
            costs.replica_bytes as f64 / 1e6,
            costs.allocations as f64 / script.writes(),
        ]
    };
    let columns = ["", "Bytes a write", "µs a write", "MB a replica", "Allocations a write"];
    let row = |(label, costs): &(&str, Costs)| {
        [label.to_string()].into_iter().chain(figures(costs).map(decimal)).collect()
    };
    print_table(&columns, entries.iter().map(row))?;

    let [bytes, micros, megabytes, allocations] = figures(&entries[0].1);
    findings.at_most("bytes a write", bytes, 7.0, decimal);
    findings.at_most("allocations a write, so that memory is flat", allocations, 0.0, |it| {
        it.to_string()
    });
    findings.at_most("MB of a client", megabytes, 2.0, decimal);
    let report = Trial::new(Workload::Fields).with_seconds(seconds).run()?;
    let costs = report.field_costs.context("the lab gave no costs")?;
    let room = costs.room_replica_bytes;
    findings.at_most("MB of the room without its members", room as f64 / 1e6, 2.0, decimal);
    findings.note("MB of the room with its two members", decimal(costs.room_bytes as f64 / 1e6));
    solo::judge_agreement(&[report], findings);
    if !options.no_peers {
        let peer = least(entries[1..].iter().map(|(_, costs)| figures(costs)[1]));
        findings.at_least("times as fast as yrs", peer / micros, 10.0, decimal);
        for (index, title) in columns[1..4].iter().enumerate() {
            let bars = entries.iter().map(|(label, costs)| Bar::new(label, figures(costs)[index]));
            findings.plot(Chart::Fields, title, bars);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_yrs_grows_with_the_number_of_writes() {
        let [short, long] = [10, 100].map(|commits| Script::new(200, commits));
        let held = |costs: Result<Costs>| costs.unwrap().replica_bytes;
        assert_eq!(held(store::run(&short)), held(store::run(&long)));
        for encoding in [Encoding::V1, Encoding::V2] {
            assert!(held(yrs::run(&long, encoding)) > 2 * held(yrs::run(&short, encoding)));
        }
    }
}
