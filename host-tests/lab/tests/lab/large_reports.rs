//! Desync reports of states that are too large to list.

use std::collections::BTreeMap;

use fdsync_core::math::{Rng, fixed, wide};
use fdsync_core::{Frame, FrameId, Game, secs};
use fdsync_lab::Match;
use fdsync_lab::desync::{Comparison, Report, State};
use fdsync_lab::fields::flatten;
use serde::{Deserialize, Serialize, Serializer};

/// Never regenerate it: users have files like it.
const GOLDEN: &str = include_str!("../golden/desync-report-v2.json");

#[derive(Clone, Serialize)]
struct World<T> {
    bulk: T,
    round: u32,
}

/// The file of a client that has `state`, and knows no other.
fn file_of(state: &impl Serialize) -> String {
    let mut report = Report::from_json(include_bytes!("../golden/desync-report-v1.json")).unwrap();
    report.own_state = Some(State::new(FrameId(100), state).unwrap());
    report.agreed_state = None;
    report.to_json()
}

fn compare_files(left: &str, right: &str) -> Comparison {
    let [left, right] = [left, right].map(|json| Report::from_json(json.as_bytes()).unwrap());
    left.compare_with(&right).unwrap()
}

fn compare<T: Serialize>(left: &T, right: &T) -> Comparison {
    compare_files(&file_of(left), &file_of(right))
}

fn lines(comparison: &Comparison) -> Vec<String> {
    comparison.fields.iter().map(ToString::to_string).collect()
}

/// Asserts that a state of 16 MB, before and after `change`, differs in this field alone.
#[track_caller]
fn assert_explained<T: Serialize>(bulk: T, change: fn(&mut T), expected: &str) {
    let mut world = World { bulk, round: 3 };
    let bytes = postcard::to_extend(&world, Vec::new()).unwrap().len();
    let before = file_of(&world);
    assert!(bytes >= 16_000_000 && before.len() < bytes * 7 / 5, "{bytes}, {}", before.len());
    change(&mut world.bulk);
    assert_eq!(lines(&compare_files(&before, &file_of(&world))), [expected]);
}

#[test]
fn a_huge_vector_is_explained_by_its_item() {
    let mut rng = Rng::new(1);
    let mut words: Vec<_> = (0..1_700_000).map(|_| rng.next_u64()).collect();
    words[1_234_567] = 7;
    assert_explained(words, |words| words[1_234_567] = 8, "bulk[1234567]: 7 against 8");
}

#[test]
fn a_huge_buffer_is_explained_by_its_byte() {
    struct Buffer(Vec<u8>);
    impl Serialize for Buffer {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.serialize_bytes(&self.0)
        }
    }
    let mut rng = Rng::new(1);
    let mut bytes: Vec<_> = (0..2_000_000).flat_map(|_| rng.next_u64().to_le_bytes()).collect();
    bytes[15_999_999] = 200;
    assert_explained(Buffer(bytes), |it| it.0[15_999_999] = 0, "bulk[15999999]: 200 against 0");
}

#[test]
fn packed_floats_differ_by_their_bits() {
    let (mut left, mut right) = (vec![0f32; 50_000], vec![0f32; 50_000]);
    left[..3].copy_from_slice(&[f32::NAN, 0.0, 1.0]);
    right[..3].copy_from_slice(&[f32::NAN, -0.0, 1f32.next_up()]);
    let expected = ["[1]: 0.0 against -0.0", "[2]: 1.0 against 1.0000001"];
    assert_eq!(lines(&compare(&left, &right)), expected);
    assert!(compare(&left, &left).is_same());
}

#[test]
fn a_flood_of_differences_is_counted_and_hides_no_other_field() {
    let world = |round| World { bulk: vec![round; 300_000], round };
    let comparison = compare(&world(1), &world(2));
    assert_eq!((comparison.fields.len(), comparison.unlisted_fields), (10_001, 290_000));
    let text = comparison.to_string();
    assert!(text.contains("\n300001 fields differ:\n  bulk[0]: 1 against 2\n"), "{text}");
    assert!(text.ends_with("\n  round: 1 against 2\n  and 299961 more"), "{text}");
}

#[test]
fn the_keys_of_a_large_map_are_cut_to_where_they_differ() {
    let left: BTreeMap<u32, bool> = (0..50_000).map(|key| (key, true)).collect();
    let mut right = left.clone();
    right.remove(&30_000);
    let [keys, item] = &lines(&compare(&left, &right))[..] else { panic!("not two") };
    assert!(keys.len() < 400 && keys.contains(" bytes left out>"), "{keys}");
    assert!(keys.contains("29999, 30000") && keys.contains("29999, 30001"), "{keys}");
    assert_eq!(item, "[30000]: true against nothing");
}

#[test]
fn a_listed_state_compares_with_a_packed_one() {
    let small = World { bulk: vec![1u8; 2], round: 3 };
    let large = World { bulk: vec![1u8; 100_000], round: 3 };
    let expected = ["bulk.len(): 2 against 100000", "bulk[2]: nothing against 1"];
    assert_eq!(lines(&compare(&small, &large))[..2], expected);
    let reverse = compare(&large, &small);
    assert_eq!(lines(&reverse)[0], "bulk.len(): 100000 against 2");
    assert_eq!(reverse.fields.len() as u64 + reverse.unlisted_fields, 99_999);
}

#[test]
fn a_large_report_of_the_first_format_is_compared_whole() {
    let file = |value: &str| {
        let mut report = Report::from_json(file_of(&()).as_bytes()).unwrap();
        let fields = &mut report.own_state.as_mut().unwrap().fields;
        fields.extend((0..100_000).map(|index| (format!("cells[{index}]"), value.into())));
        fields.push(("name".into(), value.repeat(5000)));
        report.to_json()
    };
    assert!(file("1").contains(r#""format_version": 1"#));
    let comparison = compare_files(&file("1"), &file("2"));
    assert_eq!((comparison.fields.len(), comparison.unlisted_fields), (100_001, 0));
    assert_eq!(comparison.fields[100_000].right, Some("2".repeat(5000)));
}

/// What [`GOLDEN`] holds: a value of every kind, and enough more to be packed.
fn golden_state() -> impl Serialize {
    #[derive(Serialize)]
    struct Pair(char, Option<&'static str>);
    let numbers = (300u16, -300i64, 7usize, fixed!(1.5), wide!(-2), 0.25f32, -0.0f64);
    let map = BTreeMap::from([(true, Pair('é', Some("text")))]);
    World { bulk: (numbers, map, vec![9u8; 66_000]), round: 3 }
}

#[test]
fn the_second_format_still_opens() {
    let state = Report::from_json(GOLDEN.as_bytes()).unwrap().own_state.unwrap();
    let fields = state.to_fields();
    assert!(state.is_packed() && fields == flatten(&golden_state()).unwrap());
    let texts: Vec<_> = fields[..12].iter().map(|(_, text)| &**text).collect();
    assert_eq!(texts.join(" "), r#"300 -300 7 1.5 -2 0.25 -0.0 [true] 'é' Some("text") 66000 9"#);
    assert!(file_of(&golden_state()).contains(r#""format_version": 2"#));
    assert!(file_of(&[1, 2, 3]).contains(r#""format_version": 1"#));
}

#[test]
fn a_damaged_packed_state_is_refused() {
    let edits = [
        (r#""bytes": "#, r#""bytes": 1"#),
        (r#""bytes": "#, r#""bytes": 99999999"#),
        (r#""lz4": ""#, r#""lz4": "!"#),
        (r#""bulk","#, ""),
    ];
    for (from, to) in edits {
        let error = Report::from_json(GOLDEN.replace(from, to).as_bytes()).unwrap_err();
        assert!(error.to_string().starts_with("the desync report is damaged: "), "{error}");
    }
}

#[test]
fn two_clients_of_a_match_with_a_large_state_name_the_field() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Terrain(Vec<u8>);
    impl Default for Terrain {
        fn default() -> Self {
            Self(vec![0; 100_000])
        }
    }
    impl Game for Terrain {
        type Input = ();
        const NAME: &'static str = "terrain";

        fn step(&mut self, _: &mut Frame<'_, Self>) {}
    }

    let mut game = Match::<Terrain>::players(3).start();
    game.client(0).rehearse_desync(FrameId(30), |terrain| terrain.0[54_321] = 1);
    let [wrong, right] = [0, 1].map(|index| {
        let mut report = None;
        game.run_until(secs(10), |game| {
            report = Report::poll(game.client(index), "ada").unwrap();
            report.is_some()
        });
        report.unwrap()
    });
    assert!(wrong.own_state.as_ref().is_some_and(State::is_packed));
    assert_eq!(lines(&wrong.compare_sides()), ["[54321]: 1 against 0"]);
    assert_eq!(lines(&compare_files(&wrong.to_json(), &right.to_json())), ["[54321]: 1 against 0"]);
}
