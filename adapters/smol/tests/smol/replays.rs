//! A session's recordings.

use std::fs;

use fdsync_smol::*;

use crate::kit::*;

fn solo(settings: RoomSettings) -> Player {
    ready(Player::builder().offline(settings))
}

#[test]
fn each_match_gets_a_file_of_its_own_and_none_is_overwritten() {
    let folder = empty_folder("series");
    fs::write(folder.join("duel.fdsr"), "precious").unwrap();
    let mut ann = solo(RoomSettings::new(1).with_last_frame(FrameId(9)));
    assert_eq!(ann.record(folder.join("duel.fdsr")).unwrap(), folder.join("duel-2.fdsr"));
    for file in ["duel-2.fdsr", "duel-3.fdsr"] {
        play_to_the_end(&mut ann);
        let replay = played(&folder.join(file));
        assert!(replay.info().is_complete);
        assert_eq!(replay.state(), ann.client().state());
        ann.client().ready(&()).unwrap();
    }
    assert_eq!(fs::read(folder.join("duel.fdsr")).unwrap(), b"precious");
}

#[test]
fn a_file_plays_while_it_is_written_and_is_complete_once_the_session_is_dropped() {
    let path = empty_folder("growing").join("duel");
    let mut ann = solo(RoomSettings::new(1));
    ann.record(&path).unwrap();
    play_until(&mut [&mut ann], |_| open_replay::<Sums>(&path, ()).is_ok());
    let mut early = open_replay::<Sums>(&path, ()).unwrap();
    play_frames(&mut [&mut ann], 60);
    let last = ann.client().confirmed_frame();
    drop(ann);

    while early.step(|_, _| {}).unwrap() {}
    assert!(!early.info().is_complete && early.frame().unwrap().id() < last);
    let whole = *played(&path).info();
    assert_eq!((whole.is_complete, whole.last_frame), (true, last));
}

#[test]
fn a_session_that_saw_no_match_leaves_no_file() {
    let folder = empty_folder("unplayed");
    let mut ann = Player::builder().offline(RoomSettings::new(1)).unwrap();
    assert!(ann.record(folder.join("duel.fdsr")).unwrap().is_file());
    drop(ann);
    assert!(files_in(&folder).is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_stops_the_recording_once_and_not_the_match() {
    let mut ann = solo(RoomSettings::new(1));
    ann.record("/dev/full").unwrap();
    play_frames(&mut [&mut ann], 5);
    let message = ann.poll_error().unwrap().to_string();
    assert!(message.starts_with(r#"cannot record to "/dev/full": No space left"#), "{message}");
    play_frames(&mut [&mut ann], 30);
    assert!(ann.stop_recording().is_ok());

    ann.record("/dev/full").unwrap();
    play_frames(&mut [&mut ann], 30);
    ann.record("/dev/null").unwrap();
    assert!(matches!(ann.poll_error(), Some(Error::Record(..))), "recording anew has lost it");
}

#[test]
fn errors_name_the_file_and_the_cause() {
    let folder = empty_folder("errors");
    fs::write(folder.join("notes"), "not a recording").unwrap();
    let message = |file| inspect_replay(folder.join(file)).err().unwrap().to_string();
    assert!(message("notes").ends_with(r#"notes": not an FDSync replay"#));
    assert!(message("absent").contains(r#"absent": "#) && message("absent").contains("os error 2"));
    let refused = solo(RoomSettings::new(1)).record(folder.join("absent/duel"));
    assert!(matches!(refused, Err(Error::Record(path, _)) if path.ends_with("absent/duel")));
}
