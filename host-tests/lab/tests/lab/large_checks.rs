//! The determinism checker on states that are too large to search in every frame.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::{SystemTime, UNIX_EPOCH};

use fdsync_core::{Frame, RoomSettings, Setup, Simulation};
use fdsync_lab::determinism::{Checker, Failure, Hazard, Passed, Trial};
use serde::{Deserialize, Serialize, Serializer};

const CELLS: usize = 100_000;
/// Not one of the frames that are searched.
const FLAWED_FRAME: u32 = 6;

thread_local! {
    static ENCODINGS: Cell<u32> = const { Cell::new(0) };
}

/// A megabyte, with a count of how often it is serialized.
#[derive(Clone, Serialize, Deserialize)]
struct Map {
    #[serde(serialize_with = "counted")]
    cells: Vec<u64>,
    round: u64,
    heat: f32,
    owners: HashMap<u8, u8>,
    #[serde(skip)]
    hidden: Rc<Cell<u64>>,
}

fn counted<S: Serializer>(cells: &[u64], serializer: S) -> Result<S::Ok, S::Error> {
    ENCODINGS.set(ENCODINGS.get() + 1);
    cells.serialize(serializer)
}

impl Simulation for Map {
    type Input = ();
    type Command = ();
    type Effect = ();
    /// What happens in each frame from [`FLAWED_FRAME`] on.
    type Assets = fn(&mut Self);
    type Choice = ();
    type Outcome = ();
    const NAME: &'static str = "map";

    fn start(_: &Setup<'_, Self>, _: &Self::Assets) -> Self {
        let (owners, hidden) = Default::default();
        Self { cells: vec![u64::MAX; CELLS], round: 0, heat: 0.0, owners, hidden }
    }

    fn step(&mut self, frame: &mut Frame<'_, Self>, flaw: &Self::Assets) {
        self.round += 1;
        if frame.id().0 >= FLAWED_FRAME {
            flaw(self);
        }
    }
}

fn check(frames: u32, flaw: fn(&mut Map)) -> Result<Passed, Failure> {
    Checker::new(RoomSettings::new(2))
        .with_frames(frames)
        .allow_floats()
        .check::<Map>(&flaw, |_| {})
}

#[track_caller]
fn first_disagreement(flaw: fn(&mut Map)) -> (u32, Trial, String) {
    match check(20, flaw) {
        Err(Failure::Diverged { frame, trial, differences }) => {
            (frame.0, trial, differences[0].path.clone())
        }
        other => panic!("not caught: {other:?}"),
    }
}

fn milliseconds() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as u64
}

#[test]
fn each_trial_names_the_frame_and_the_field() {
    assert_eq!(
        first_disagreement(|map| map.cells[77_777] = milliseconds()),
        (FLAWED_FRAME, Trial::SecondInstance, "cells[77777]".into())
    );
    assert_eq!(
        first_disagreement(|map| map.owners.extend((0..64).map(|id| (id, 0)))),
        (FLAWED_FRAME, Trial::SecondInstance, "owners.keys()".into())
    );
    assert_eq!(
        first_disagreement(|map| map.cells[5] -= map.hidden.replace(1)),
        (FLAWED_FRAME, Trial::Rollback, "cells[5]".into())
    );
    assert_eq!(
        first_disagreement(
            |map| map.cells[5] -= std::mem::replace(&mut map.hidden, Rc::new(1.into())).get()
        ),
        (FLAWED_FRAME + 1, Trial::Restore, "cells[5]".into())
    );
}

#[test]
fn a_flood_of_differences_does_not_hide_the_field_after_it() {
    let failure = check(20, |map| {
        map.round = milliseconds();
        map.cells.fill(map.round);
    });
    let text = failure.unwrap_err().to_string();
    assert!(text.contains("\n  round: ") && text.contains("and at least 9993 more"), "{text}");
}

#[test]
fn few_frames_are_searched_and_the_last_is_one() {
    let warnings = check(FLAWED_FRAME, |map| map.heat = f32::NAN).unwrap().warnings;
    assert_eq!((&*warnings[0].path, warnings[0].hazard), ("heat", Hazard::Nan));

    // Five for each frame, and three more for a search, which is in every fourth.
    ENCODINGS.set(0);
    check(40, |_| {}).unwrap();
    assert!(ENCODINGS.get() <= 41 * 6, "{}", ENCODINGS.get());
}
