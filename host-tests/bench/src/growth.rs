//! What ten times the objects, frames, rooms or state cost in time and memory, set-up included.

use anyhow::{Result, ensure};
use clap::ValueEnum;
use fdsync_core::{Frame, RoomSettings, Setup, Simulation, secs};
use fdsync_lab::{Capacity, Match};
use fdsync_workloads::Workload;
use serde::{Deserialize, Serialize};

use crate::fields::{Script, run_store};
use crate::findings::{Findings, decimal, mean, print_table, whole};
use crate::{Options, callgrind, heap, meter, rollback, workers};

const LIMIT: f64 = 12.0;
const RATE: u8 = 20;

/// Runs something at a given size.
type Work = Box<dyn Fn(usize) -> Result<()>>;

/// A state of as many bytes as its assets say.
#[derive(Clone, Serialize, Deserialize)]
struct Ballast(Vec<u8>);

impl Simulation for Ballast {
    type Assets = usize;
    type Input = u64;
    type Choice = ();
    type Command = ();
    type Outcome = ();
    type Effect = ();
    const NAME: &'static str = "fdsync-bench ballast 1";

    fn start(_: &Setup<'_, Self>, &bytes: &usize) -> Self {
        Self(vec![0; bytes])
    }

    fn step(&mut self, frame: &mut Frame<'_, Self>, &bytes: &usize) {
        frame.inputs().for_each(|(_, &input)| self.0[input as usize % bytes] ^= input as u8);
    }
}

/// A room and eight clients on `crowd`'s links.
fn play(frames: usize, state_bytes: usize) -> Result<()> {
    // Tables are sized to fit, since generous defaults would hide how memory grows.
    let settings = RoomSettings::new(8).with_rate(RATE).with_spectators(0);
    let max_snapshot = state_bytes as u32 + 1024;
    let mut game = Match::<Ballast>::players(8)
        .with_capacity(Capacity::SMALL.with_datagrams(128))
        .with_settings(|_| settings)
        .with_client_config(|config| {
            config.with_room_limits(settings).with_max_snapshot(max_snapshot)
        })
        .with_room_config(|config| config.with_max_snapshot(max_snapshot))
        .with_assets(state_bytes)
        .with_link(Workload::Crowd.link())
        .without_logs()
        .start();
    for index in 0..game.clients() {
        game.device(index).script(|cue| cue.client.input(cue.rng.next_u64()));
    }
    game.run_for(secs(frames as u64) / RATE.into());
    let agreement = game.agreement();
    ensure!(agreement.differing == 0 && agreement.compared > frames as u64 / 2, "{agreement:?}");
    Ok(())
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Dimension {
    /// The slowest to count, so it begins first.
    Rooms,
    Objects,
    Frames,
    State,
}

impl Dimension {
    fn unit(self) -> &'static str {
        match self {
            Self::Objects => "objects",
            Self::Frames => "frames",
            Self::Rooms => "rooms",
            Self::State => "bytes of state",
        }
    }

    /// The smaller size, and what is run at each.
    fn work(self, seconds: u32) -> Result<(usize, Work)> {
        let frames = seconds as usize * usize::from(RATE);
        Ok(match self {
            // Ten writes for each object.
            Self::Objects => {
                (10_000, Box::new(|count| run_store(&Script::new(count, count / 10)).map(drop)))
            }
            Self::Frames => (frames, Box::new(|count| play(count, 1024))),
            // Up to the 4,000 players that one core of a server is to carry.
            Self::Rooms => {
                let tape = rollback::record_crowd(secs(1) + secs(seconds.into()) * 3 / 20)?;
                (50, Box::new(move |count| tape.replay(count)))
            }
            Self::State => (20_000, Box::new(move |count| play(frames.div_ceil(3), count))),
        })
    }
}

/// One run, for callgrind.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Grow {
    dimension: Dimension,
    size: usize,
    seconds: u32,
}

impl Grow {
    pub fn run(self) -> Result<()> {
        let (_, work) = self.dimension.work(self.seconds)?;
        meter::counted(|| work(self.size))
    }

    fn instructions(self) -> Result<f64> {
        let name = format!("{:?}", self.dimension).to_lowercase();
        let profile = format!("{name}.{}", self.size);
        let arguments = ["grow".into(), name, self.size.to_string(), self.seconds.to_string()];
        Ok(callgrind::count(&profile, &arguments)?.0 as f64)
    }
}

/// Milliseconds, and the most megabytes held at once.
fn measure(work: &Work, size: usize) -> Result<[f64; 2]> {
    let ((outcome, cpu_time), peak) = heap::peak_during(|| meter::time(|| work(size)));
    outcome.map(|()| [cpu_time.as_secs_f64() * 1e3, peak as f64 / 1e6])
}

/// The means at `size` and at ten times that. The runs take turns and last about as long in all,
/// so that both sizes meet the same machine.
fn measure_both(work: &Work, size: usize) -> Result<[[f64; 2]; 2]> {
    let (mut small, mut large) = (Vec::new(), Vec::new());
    for _ in 0..3 {
        for _ in 0..10 {
            small.push(measure(work, size)?);
        }
        large.push(measure(work, 10 * size)?);
    }
    Ok([small, large].map(|runs| [0, 1].map(|cost| mean(runs.iter().map(|run| run[cost])))))
}

pub fn measure_all(options: &Options, findings: &mut Findings) -> Result<()> {
    // The clock needs the machine to itself, and callgrind does not.
    let mut timed = Vec::new();
    for &dimension in Dimension::value_variants() {
        let (size, work) = dimension.work(options.seconds)?;
        let runs = [size, 10 * size].map(|size| Grow { dimension, size, seconds: options.seconds });
        timed.extend(runs.into_iter().zip(measure_both(&work, size)?));
    }
    let rows = workers::on_every_core(timed, |(run, [ms, megabytes])| {
        Ok(Row { run, ms, megabytes, instructions: run.instructions()? })
    })?;
    print_table(&["", "ms", "MB", "Million instructions"], rows.iter().map(Row::cells))?;
    for [small, large] in rows.as_chunks().0 {
        let name =
            |cost| format!("times the {cost} at ten times the {}", small.run.dimension.unit());
        findings.at_most(&name("time"), large.ms / small.ms, LIMIT, decimal);
        findings.at_most(&name("memory"), large.megabytes / small.megabytes, LIMIT, decimal);
        findings.note(&name("instructions"), decimal(large.instructions / small.instructions));
    }
    Ok(())
}

struct Row {
    run: Grow,
    ms: f64,
    megabytes: f64,
    instructions: f64,
}

impl Row {
    fn cells(&self) -> Vec<String> {
        let label = format!("{} {}", whole(self.run.size as f64), self.run.dimension.unit());
        vec![label, whole(self.ms), decimal(self.megabytes), whole(self.instructions / 1e6)]
    }
}
