use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use fdsync_core::{Frame, FrameId, Game, RoomSettings, Seat, Setup, Simulation, ValueError};
use serde::{Deserialize, Serialize};

use super::{Checker, Failure, Hazard, Player, Trial, check};

/// The frame in which each flaw first touches the state. It is in the second stretch.
const FLAWED_FRAME: u32 = 137;

/// Something that moves player 1, from [`FLAWED_FRAME`] on.
trait Push: Clone + Default + 'static {
    fn push(&mut self) -> u64;
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Runner {
    x: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(bound = "")]
struct Race<P: Push> {
    players: [Runner; 2],
    #[serde(skip)]
    wind: P,
}

impl<P: Push> Game for Race<P> {
    type Input = u8;
    const NAME: &'static str = "race";

    fn step(&mut self, frame: &mut Frame<'_, Self>) {
        for (seat, &speed) in frame.inputs() {
            self.players[seat.index()].x += u64::from(speed);
        }
        if frame.id().0 >= FLAWED_FRAME {
            self.players[1].x += self.wind.push();
        }
    }
}

fn run_at_random<S: Simulation<Input = u8, Assets = ()>>() -> Result<super::Passed, Failure> {
    check::<S>(&(), |player| player.input = player.rng.below(4) as u8)
}

#[track_caller]
fn first_disagreement<S: Simulation<Input = u8, Assets = ()>>() -> (u32, Trial, String) {
    match run_at_random::<S>() {
        Err(Failure::Diverged { frame, trial, differences }) => {
            (frame.0, trial, differences[0].path.clone())
        }
        other => panic!("not caught: {other:?}"),
    }
}

#[track_caller]
fn assert_caught<P: Push>(frame: u32, trial: Trial) {
    assert_eq!(first_disagreement::<Race<P>>(), (frame, trial, "players[1].x".into()));
}

fn in_order(keys: impl Iterator<Item = u64>) -> u64 {
    keys.fold(0, |sum, key| (sum * 31 + key) % 0xffff_fffb)
}

#[test]
fn iterating_over_a_btree_map_passes() {
    #[derive(Clone, Default)]
    struct Sorted;
    impl Push for Sorted {
        fn push(&mut self) -> u64 {
            in_order((0..64).map(|key| (key, ())).collect::<BTreeMap<_, _>>().into_keys())
        }
    }
    let report = run_at_random::<Race<Sorted>>().unwrap();
    assert_eq!((report.last_frame, report.warnings), (FrameId(1000), vec![]));
}

#[test]
fn iterating_over_a_hash_map_is_caught() {
    #[derive(Clone, Default)]
    struct Hashed;
    impl Push for Hashed {
        fn push(&mut self) -> u64 {
            in_order((0..64).map(|key| (key, ())).collect::<HashMap<_, _>>().into_keys())
        }
    }
    assert_caught::<Hashed>(FLAWED_FRAME, Trial::SecondInstance);
}

#[test]
fn a_skipped_field_that_matters_is_caught() {
    #[derive(Clone, Default)]
    struct Gathering(u64);
    impl Push for Gathering {
        fn push(&mut self) -> u64 {
            self.0 += 1;
            self.0
        }
    }
    assert_caught::<Gathering>(FLAWED_FRAME + 1, Trial::Restore);
}

#[test]
fn a_skipped_cache_that_refills_itself_passes() {
    #[derive(Clone, Default)]
    struct Cached(Option<u64>);
    impl Push for Cached {
        fn push(&mut self) -> u64 {
            *self.0.get_or_insert_with(|| in_order(0..64))
        }
    }
    run_at_random::<Race<Cached>>().unwrap();
}

#[test]
fn a_global_counter_is_caught() {
    #[derive(Clone, Default)]
    struct Counted;
    impl Push for Counted {
        fn push(&mut self) -> u64 {
            static NEXT: AtomicU32 = AtomicU32::new(0);
            NEXT.fetch_add(1, Ordering::Relaxed).into()
        }
    }
    assert_caught::<Counted>(FLAWED_FRAME, Trial::SecondInstance);
}

#[test]
fn a_clock_read_is_caught() {
    #[derive(Clone, Default)]
    struct Timed;
    impl Push for Timed {
        fn push(&mut self) -> u64 {
            SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as u64
        }
    }
    assert_caught::<Timed>(FLAWED_FRAME, Trial::SecondInstance);
}

#[test]
fn a_clone_that_shares_is_caught_by_the_rollback() {
    #[derive(Clone, Default)]
    struct Shared(Rc<Cell<u64>>);
    impl Push for Shared {
        fn push(&mut self) -> u64 {
            self.0.replace(self.0.get() + 1)
        }
    }
    assert_caught::<Shared>(FLAWED_FRAME, Trial::Rollback);
}

/// A state that only holds a `T`.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Holder<T> {
    held: T,
}

impl<T: Clone + Default + Serialize + serde::de::DeserializeOwned + 'static> Game for Holder<T> {
    type Input = u8;
    const NAME: &'static str = "holder";

    fn step(&mut self, _: &mut Frame<'_, Self>) {}
}

#[test]
fn a_hash_map_in_the_state_is_caught_by_the_order_of_its_keys() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Units(HashMap<u8, u8>);
    impl Default for Units {
        fn default() -> Self {
            Self((0..64).map(|id| (id, 100)).collect())
        }
    }
    let expected = (0, Trial::SecondInstance, "held.keys()".into());
    assert_eq!(first_disagreement::<Holder<Units>>(), expected);
}

#[test]
fn a_state_that_postcard_cannot_read_back_fails() {
    #[derive(Clone, Default, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        #[default]
        Nothing,
    }
    let failure = run_at_random::<Holder<Untagged>>().unwrap_err();
    assert!(matches!(failure, Failure::Snapshot { frame: FrameId(0), .. }), "{failure}");
}

#[test]
fn floats_and_pointer_sized_integers_are_warned_of_once_each() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Unit {
        speed: f32,
        gold: u64,
        path: Vec<usize>,
        target: Option<Box<isize>>,
        seen: BTreeMap<usize, i64>,
    }
    impl Default for Unit {
        fn default() -> Self {
            let (path, target, seen) = (vec![1, 2], Some(Box::new(-1)), [(1, 1)].into());
            Self { speed: 1.0, gold: 1, path, target, seen }
        }
    }
    let warnings = run_at_random::<Holder<[Unit; 2]>>().unwrap().warnings;
    assert_eq!(
        warnings.iter().map(|it| (it.path.as_str(), it.hazard)).collect::<Vec<_>>(),
        [
            ("held[_].speed", Hazard::Float),
            ("held[_].path[_]", Hazard::PointerSized),
            ("held[_].target", Hazard::PointerSized),
            ("held[_].seen.keys()", Hazard::PointerSized),
        ]
    );
}

/// Writes down what it is told, and ends on the command "stop".
#[derive(Clone, Serialize, Deserialize)]
struct Diary(Vec<String>);

impl Simulation for Diary {
    type Input = u8;
    type Command = String;
    type Effect = ();
    type Assets = ();
    type Choice = char;
    type Outcome = ();
    const NAME: &'static str = "diary";

    fn start(setup: &Setup<'_, Self>, (): &()) -> Self {
        Self(setup.choices().map(|(seat, choice)| format!("{seat} chose {choice}")).collect())
    }

    fn step(&mut self, frame: &mut Frame<'_, Self>, (): &()) {
        self.0.extend(frame.left().iter().map(|seat| format!("{seat} left")));
        self.0.extend(frame.joined().map(|(seat, choice)| format!("{seat} joined as {choice}")));
        self.0.extend(frame.inputs().map(|(seat, input)| format!("{seat} held {input}")));
        self.0.extend(frame.commands().map(|(seat, command)| format!("{seat} said {command}")));
        if frame.commands().any(|(_, command)| command == "stop") {
            frame.end(());
        }
    }
}

#[test]
fn the_game_gets_what_the_closure_gives_until_it_ends() {
    let mut diary = vec![];
    let report = check(&(), |player: &mut Player<'_, Diary>| {
        (player.input, player.choice) = (7, ['a', 'b'][player.seat.index()]);
        match (player.frame.0, player.seat) {
            (0, Seat(1)) | (2.., Seat(0)) => player.is_present = false,
            (1, Seat(0)) => player.commands = vec!["one".into(), "two".into()],
            (2, Seat(1)) => player.commands = vec!["three".into()],
            (3, Seat(1)) => {
                diary.clone_from(&player.state.unwrap().0);
                player.commands = vec!["stop".into()];
            }
            _ => {}
        }
    });
    assert_eq!(report.unwrap().last_frame, FrameId(3));
    assert_eq!(
        diary.join(", "),
        "0 chose a, 1 joined as b, 0 held 7, 1 held 0, 0 said one, 0 said two, \
         0 left, 1 held 7, 1 said three"
    );
}

#[test]
fn bad_settings_and_oversized_commands_are_refused() {
    let no_seats = Checker::new(RoomSettings::new(0)).check::<Diary>(&(), |_| {});
    assert_eq!(no_seats.unwrap_err().to_string(), "seats must be from 1 to 32, not 0");
    let too_long = check::<Diary>(&(), |player| player.commands.push("x".repeat(70_000)));
    assert_eq!(too_long, Err(Failure::Move { frame: FrameId(1) }));
}

#[test]
fn a_move_that_a_client_would_refuse_fails_and_is_named() {
    #[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
    struct Sparse {
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_sent: bool,
    }
    impl fdsync_core::Input for Sparse {}

    #[derive(Clone, Serialize, Deserialize)]
    struct Idle;
    impl Simulation for Idle {
        type Input = Sparse;
        type Command = Sparse;
        type Effect = ();
        type Assets = ();
        type Choice = Sparse;
        type Outcome = ();
        const NAME: &'static str = "idle";

        fn start(_: &Setup<'_, Self>, _: &()) -> Self {
            Self
        }

        fn step(&mut self, _: &mut Frame<'_, Self>, _: &()) {}
    }

    for name in ["Input", "Command", "Choice"] {
        let verdict = check::<Idle>(&(), |player| {
            let value = |of| Sparse { is_sent: (of, player.frame.0) != (name, 7) };
            (player.input, player.commands, player.choice) =
                (value("Input"), vec![value("Command")], value("Choice"));
        });
        let cause = ValueError::NotDecodable;
        assert_eq!(verdict, Err(Failure::Value { frame: FrameId(7), name, cause }));
    }
}

/// A body with five floats, whose `spin` is NaN in one frame if a player presses 9.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Body {
    x: f32,
    y: f32,
    angle: f32,
    spin: f32,
    mass: f64,
    island: usize,
}

impl Game for Body {
    type Input = u8;
    const NAME: &'static str = "body";

    fn step(&mut self, frame: &mut Frame<'_, Self>) {
        self.x += 0.1;
        self.spin = if frame.inputs().any(|(_, &key)| key == 9) { f32::NAN } else { 0.0 };
    }
}

fn warnings_of_a_body(checker: Checker, key: u8) -> Vec<super::Warning> {
    let press = |it: &mut Player<'_, Body>| it.input = key * u8::from(it.frame.0 == FLAWED_FRAME);
    checker.check(&(), press).unwrap().warnings
}

#[test]
fn many_floats_share_one_warning_that_points_to_the_option() {
    let warnings = warnings_of_a_body(Checker::new(RoomSettings::new(2)), 0);
    assert_eq!(
        warnings[0].to_string(),
        "`x`, `y`, `angle` and 2 more are each a float, whose functions differ between machines: \
         use Fixed or Wide, or `Checker::allow_floats` if floats are meant"
    );
    assert_eq!(warnings[0].other_paths, ["y", "angle", "spin", "mass"]);
    assert_eq!((warnings.len(), &*warnings[1].path), (2, "island"));
}

#[test]
fn floats_that_are_meant_are_not_warned_of_but_a_nan_is() {
    let hazards = |key| {
        let warnings = warnings_of_a_body(Checker::new(RoomSettings::new(2)).allow_floats(), key);
        warnings.into_iter().map(|it| (it.path, it.hazard)).collect::<Vec<_>>()
    };
    let island = ("island".to_owned(), Hazard::PointerSized);
    assert_eq!(hazards(9), [island.clone(), ("spin".into(), Hazard::Nan)]);
    assert_eq!(hazards(0), [island]);
}

#[test]
fn floats_that_are_meant_are_compared_bit_for_bit() {
    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Zero {
        value: f32,
        #[serde(skip)]
        has_stepped: bool,
    }
    impl Game for Zero {
        type Input = u8;
        const NAME: &'static str = "zero";

        fn step(&mut self, _: &mut Frame<'_, Self>) {
            self.value = if std::mem::replace(&mut self.has_stepped, true) { -0.0 } else { 0.0 };
        }
    }
    let failure = Checker::new(RoomSettings::new(2)).allow_floats().check::<Zero>(&(), |_| {});
    assert!(failure.unwrap_err().to_string().contains("value: -0.0 against 0.0"));
}
