//! What ten times the objects, frames, rooms or state cost in time and memory, set-up included.

use std::time::Duration;

use anyhow::{Result, ensure};
use fdsync_core::{Frame, RoomSettings, Setup, Simulation, millis};
use fdsync_lab::{Capacity, Match, Workload};
use serde::{Deserialize, Serialize};

use crate::fields::{Script, run_store};
use crate::findings::{Findings, decimal, print_table, whole};
use crate::{Options, heap, meter};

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

/// Rooms of eight on `crowd`'s links. They take turns, a frame each, as on a server.
fn play(rooms: usize, frames: usize, state_bytes: usize) -> Result<()> {
    // Tables are sized to fit, since generous defaults would hide how memory grows.
    let settings = RoomSettings::new(8).with_rate(RATE).with_spectators(0);
    let max_snapshot = state_bytes as u32 + 1024;
    let open = |seed| {
        let mut game = Match::<Ballast>::players(8)
            .capacity(Capacity::SMALL.with_datagrams(128))
            .settings(|_| settings)
            .config(|config| config.with_room_limits(settings).with_max_snapshot(max_snapshot))
            .room_config(|config| config.with_max_snapshot(max_snapshot))
            .assets(state_bytes)
            .link(Workload::Crowd.link())
            .seed(seed as u64)
            .without_logs()
            .start();

        (0..8).for_each(|index| {
            game.device(index).script(|cue| cue.client.input(cue.rng.next_u64()))
        });
        game
    };
    let mut games: Vec<_> = (0..rooms).map(open).collect();
    for _ in 0..frames {
        games.iter_mut().for_each(|game| game.run_for(millis(1000) / RATE.into()));
    }
    for game in &games {
        let agreement = game.agreement();
        ensure!(
            agreement.differing == 0 && agreement.compared > frames as u64 / 2,
            "{agreement:?}"
        );
    }
    Ok(())
}

/// The least time of three runs, and the most memory held at once.
fn measure(work: impl Fn() -> Result<()>) -> Result<[f64; 2]> {
    let (mut fastest, mut memory) = (Duration::MAX, 0);
    for _ in 0..3 {
        let ((outcome, cpu_time), peak) = heap::peak_during(|| meter::time(&work));
        outcome?;
        (fastest, memory) = (fastest.min(cpu_time), memory.max(peak));
    }
    Ok([fastest.as_secs_f64() * 1e3, memory as f64 / 1e6])
}

pub fn measure_all(options: &Options, findings: &mut Findings) -> Result<()> {
    let frames = options.seconds as usize * usize::from(RATE);
    let (some_frames, few_frames) = (frames.div_ceil(3), frames.div_ceil(6));
    let dimensions: [(&str, usize, Work); 4] = [
        // Ten writes for each object.
        ("objects", 10_000, &|count| run_store(&Script::new(count, count / 10)).map(drop)),
        ("frames", frames, &|count| play(1, count, 1024)),
        ("rooms", 10, &|count| play(count, few_frames, 1024)),
        ("bytes of state", 20_000, &|count| play(1, some_frames, count)),
    ];
    let mut rows = Vec::new();
    for (name, size, work) in dimensions {
        let (small, large) = (measure(|| work(size))?, measure(|| work(10 * size))?);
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
