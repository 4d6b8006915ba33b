use std::fs::{self, File};
use std::path::{Path, PathBuf};

use fdsync_core::{FrameId, Ruling, Seat, millis, secs};
use fdsync_lab::desync::{Culprit, LoadError, MAX_FILE_BYTES, Report};
use fdsync_lab::{Conditions, Match};

use crate::counter::Counter;

/// Never regenerate it: users have files like it.
const GOLDEN: &str = include_str!("../golden/desync-report-v1.json");

fn golden() -> Report {
    Report::from_json(GOLDEN.as_bytes()).unwrap()
}

fn refusal(json: &str) -> String {
    Report::from_json(json.as_bytes()).unwrap_err().to_string()
}

fn empty_folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("desync-reports").join(name);
    if folder.exists() {
        fs::remove_dir_all(&folder).unwrap();
    }
    folder
}

/// The wrong client's report and the right one's.
fn reports_of_a_desync() -> [Report; 2] {
    let mut game =
        Match::<Counter>::players(2).with_link(Conditions::new().with_rtt(millis(60))).start();
    assert_eq!(Report::poll(game.client(0), "ada"), Ok(None));
    game.client(0).rehearse_desync(FrameId(99), |state| state.total ^= 64);
    [(0, "ada"), (1, "bob")].map(|(index, user)| {
        let mut report = None;
        game.run_until(secs(3), |game| {
            report = Report::poll(game.client(index), user).unwrap();
            report.is_some()
        });
        report.unwrap()
    })
}

#[test]
fn a_report_names_the_frame_the_culprit_and_the_field() {
    let [wrong, right] = reports_of_a_desync();
    assert_eq!((wrong.wrong, right.wrong), (Culprit::Reporter, Culprit::Seat(Seat(0))));
    assert_eq!((&*wrong.game, wrong.ruling), ("counter", Ruling::SelfContradiction));
    assert!(wrong.inputs.iter().map(|input| input.frame.0).eq((84..=100).flat_map(|n| [n, n])));
    assert_eq!(
        wrong.compare_sides().to_string(),
        "first differing frame: 99\n\
         \"ada\" (ruled wrong) at frame 100 against the agreed state at frame 100\n\
         1 field differs:\n  total: 64 against 0"
    );
    assert_eq!(wrong.compare_with(&right).unwrap().fields, wrong.compare_sides().fields);
    assert!(!wrong.compare_with(&right).unwrap().is_same());
    assert!(wrong.compare_with(&wrong).unwrap().is_same());
    assert!(right.compare_sides().to_string().contains("a state is missing"));
    assert!(!right.compare_sides().is_same());
}

#[test]
fn a_comparison_says_when_it_is_not_of_like_with_like() {
    let (report, mut other) = (golden(), golden());
    other.own_state.as_mut().unwrap().frame = FrameId(120);
    let comparison = report.compare_with(&other).unwrap();
    assert!(comparison.to_string().contains("the states are of different frames"));
    assert!(!comparison.is_same());

    other.first_frame = FrameId(7);
    let text = report.compare_with(&other).unwrap().to_string();
    assert!(text.starts_with("first differing frame: 7\nthe reports are of different desyncs"));

    other.game = "chess".into();
    assert!(report.compare_with(&other).unwrap_err().to_string().contains("different games"));
}

#[test]
fn a_comparison_shows_few_fields_and_no_control_characters() {
    let mut report = golden();
    report.own_state.as_mut().unwrap().fields =
        (0..99).map(|index| (format!("cell[{index}]"), "\x1b[2J".into())).collect();
    let text = report.compare_sides().to_string();
    assert!(text.ends_with("more") && text.lines().count() < 50 && !text.contains('\x1b'));
}

#[test]
fn the_first_format_still_opens_however_an_editor_saved_it() {
    let comparison = golden().compare_sides();
    assert_eq!(comparison.first_frame, FrameId(99));
    assert_eq!(comparison.fields[0].to_string(), "ships[0].x: 68 against 4");
    let edited = format!("\u{feff}{}", GOLDEN.lines().collect::<Vec<_>>().join("\r\n"));
    assert_eq!(Report::from_json(edited.as_bytes()).unwrap(), golden());
    assert!(golden().to_json().lines().eq(GOLDEN.lines()));
}

#[test]
fn saving_stays_in_the_folder_and_never_overwrites() {
    let (folder, mut report) = (empty_folder("saving"), golden());
    let long = "é".repeat(500);
    for user in ["ada", "ada", "../../ada", "/ada", "C:\\ada\0", "", &long] {
        report.user = user.into();
        let path = report.save_in(&folder).unwrap();
        assert_eq!(path.parent(), Some(&*folder));
        assert_eq!(Report::load(path).unwrap(), report);
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 7);
    assert!(folder.join("desync-99-ada-2.json").exists());
    assert!(report.save_in(folder.join("desync-99-ada.json")).is_err());
}

#[test]
fn a_file_that_cannot_be_loaded_is_told_apart_by_its_cause() {
    for other in ["", "12 00000000000000ff\n", "{}", "[]", r#"{"format":"x","format_version":1}"#] {
        assert_eq!(refusal(other), "not a desync report");
    }
    for damaged in [&GOLDEN[..GOLDEN.len() / 2], &GOLDEN.replace("first_frame", "frame")] {
        assert!(refusal(damaged).starts_with("the desync report is damaged: "));
    }
    let newer = r#"{"format":"fdsync desync report","format_version":3,"game":[]}"#;
    assert!(refusal(newer).contains("version 3, newer"));

    let folder = empty_folder("loading");
    let path = golden().save_in(&folder).unwrap();
    File::create(&path).unwrap().set_len(MAX_FILE_BYTES + 1).unwrap();
    assert!(Report::load(&path).unwrap_err().to_string().contains("256 MiB"));
    fs::remove_file(&path).unwrap();
    assert!(matches!(Report::load(&path), Err(LoadError::Io(_))));
}
