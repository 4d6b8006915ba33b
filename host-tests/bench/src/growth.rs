//! What ten times the objects, frames, rooms or state cost in time and memory, set-up included.

use anyhow::{Result, ensure};
use fdsync_core::{Frame, RoomSettings, Setup, Simulation, secs};
use fdsync_lab::{Capacity, Match, Workload};
use serde::{Deserialize, Serialize};

use crate::fields::{Script, run_store};
use crate::findings::{Findings, decimal, mean, print_table, whole};
use crate::{Options, heap, meter, rollback};

const LIMIT: f64 = 12.0;
const RATE: u8 = 20;

/// Runs something at a given size.
type Work<'a> = &'a dyn Fn(usize) -> Result<()>;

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
        .capacity(Capacity::SMALL.with_datagrams(128))
        .settings(|_| settings)
        .config(|config| config.with_room_limits(settings).with_max_snapshot(max_snapshot))
        .room_config(|config| config.with_max_snapshot(max_snapshot))
        .assets(state_bytes)
        .link(Workload::Crowd.link())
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

/// Milliseconds, and the most megabytes held at once.
fn measure(work: Work, size: usize) -> Result<[f64; 2]> {
    let ((outcome, cpu_time), peak) = heap::peak_during(|| meter::time(|| work(size)));
    outcome.map(|()| [cpu_time.as_secs_f64() * 1e3, peak as f64 / 1e6])
}

/// The means at `size` and at ten times that. The runs take turns and last about as long in all,
/// so that both sizes meet the same machine.
fn measure_both(work: Work, size: usize) -> Result<[[f64; 2]; 2]> {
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
    let frames = options.seconds as usize * usize::from(RATE);
    let tape = rollback::record_crowd(secs(1) + secs(options.seconds.into()) * 3 / 20)?;
    let dimensions: [(&str, usize, Work); 4] = [
        // Ten writes for each object.
        ("objects", 10_000, &|count| run_store(&Script::new(count, count / 10)).map(drop)),
        ("frames", frames, &|count| play(count, 1024)),
        // Up to the 4,000 players that one core of a server is to carry.
        ("rooms", 50, &|count| tape.replay(count)),
        ("bytes of state", 20_000, &|count| play(frames.div_ceil(3), count)),
    ];
    let mut rows = Vec::new();
    for (name, size, work) in dimensions {
        let [small, large] = measure_both(work, size)?;
        for (size, [ms, megabytes]) in [(size, small), (10 * size, large)] {
            rows.push(vec![
                format!("{} {name}", whole(size as f64)),
                whole(ms),
                decimal(megabytes),
            ]);
        }
        for (index, cost) in ["time", "memory"].into_iter().enumerate() {
            let name = format!("times the {cost} at ten times the {name}");
            findings.at_most(&name, large[index] / small[index], LIMIT, decimal);
        }
    }
    print_table(&["", "ms", "MB"], rows);
    Ok(())
}
