//! `replay` and `diff`, on files that are whole, damaged or saved by an editor.

use std::fs;

use fdsync_smol::{FrameId, RoomSettings, Session};
use serde_json::{Value, json};

use crate::kit::*;

pub(crate) const GOLDEN: &[u8] =
    include_bytes!("../../../../host-tests/cross/golden/arena-v1.fdsr");

fn folder_with(name: &str, files: &[(&str, &[u8])]) -> Folder {
    let folder = Folder::new(name);
    files.iter().for_each(|(file, bytes)| fs::write(folder.0.join(file), bytes).unwrap());
    folder
}

#[test]
fn the_golden_replay_keeps_verifying_from_any_frame() {
    let folder = folder_with("golden", &[("a", GOLDEN)]);
    let whole = folder.run("replay verify a --hash-log whole --json").json();
    let keys = ["frames", "format_version", "complete", "snapshots", "hashes_checked", "last_hash"];
    let expected = json!([720, 1, true, 2, 38, "1b3c92a8e3f12db4"]);
    assert_eq!(Value::from_iter(keys.map(|key| whole[key].clone())), expected);

    folder.run("replay verify a --from 650 --hash-log tail --json").json();
    let tail = folder.read("tail");
    assert!(tail.starts_with("650 ") && folder.read("whole").ends_with(&tail));
    folder.run("replay verify a --from 721").assert_error(1, "its last is 720");
    folder.run("replay verify a --hash-log ./a").assert_error(1, "would overwrite the replay");
}

#[test]
fn the_golden_hash_log_is_still_written_and_read() {
    let log = include_str!("../golden/hash-log-v1.txt");
    let folder = folder_with("golden-log", &[("a", GOLDEN), ("old", log.as_bytes())]);
    folder.run("replay verify a --from 711 --hash-log new --json").json();
    assert_eq!(folder.read("new"), log);
    assert_eq!(folder.run("diff old new --json").json()["shared_frames"], 10);
}

#[test]
fn each_form_of_export_has_the_same_frames_hashes_and_inputs() {
    let folder = folder_with("export", &[("a", GOLDEN)]);
    let export = |flags| folder.run(&format!("replay export a --from 700 {flags}"));
    let lines = export("--hash-log log").stdout;
    let frames = Vec::from_iter(lines.lines().map(|it| serde_json::from_str::<Value>(it).unwrap()));
    assert_eq!(export("--json").json(), json!({ "frames": frames }));

    let (csv, log) = (export("--format csv").stdout, folder.read("log"));
    assert!(csv.starts_with("frame,hash,direction_0,dash_0,direction_1,"));
    assert_eq!([frames.len(), csv.lines().count() - 1, log.lines().count()], [21; 3]);
    for ((frame, row), logged) in frames.iter().zip(csv.lines().skip(1)).zip(log.lines()) {
        let inputs = frame["inputs"].as_array().unwrap().iter();
        let inputs =
            inputs.map(|it| format!(",{},{}", it["direction"].as_str().unwrap(), it["dash"]));
        assert_eq!(logged, format!("{} {}", frame["frame"], frame["hash"].as_str().unwrap()));
        assert_eq!(row, logged.replace(' ', ",") + &String::from_iter(inputs));
    }
}

#[test]
fn each_flaw_of_a_replay_has_its_own_message() {
    let changed = |at: usize| [&GOLDEN[..at], &[GOLDEN[at] ^ 2], &GOLDEN[at + 1..]].concat();
    let (damaged, newer) = (changed(14), changed(8));
    let files = [("damaged", &damaged[..]), ("newer", &newer), ("stub", &GOLDEN[..12])];
    let folder = folder_with("flaws", &files);
    for command in ["info", "verify", "play --headless", "export"] {
        for (file, cause) in [
            ("damaged", r#""damaged": the replay is damaged at byte"#),
            ("newer", "format version 3, which is newer"),
            ("stub", "cut off before its first frame"),
            ("key", "not an FDSync replay"),
            ("absent", r#"cannot read the replay "absent""#),
        ] {
            folder.run(&format!("replay {command} {file}")).assert_error(1, cause);
        }
    }
}

#[test]
fn every_command_plays_a_replay_up_to_its_damage_and_fails_only_if_bytes_have_changed() {
    let zeroed = [&GOLDEN[..5_000], &[0; 4096]].concat();
    let changed = [&GOLDEN[..5_000], &[!GOLDEN[5_000]], &GOLDEN[5_001..]].concat();
    let files = [("cut", &GOLDEN[..5_000]), ("zeroed", &zeroed), ("changed", &changed)];
    let folder = folder_with("damage", &files);
    for command in ["info", "verify", "play --headless", "export"] {
        let run = |file| folder.run(&format!("replay {command} {file} --json"));
        let cut = run("cut").json();
        for (file, status, said) in [("zeroed", 0, "only zeros"), ("changed", 1, "damaged")] {
            let run = run(file);
            let result = serde_json::from_str::<Value>(&run.stdout).unwrap();
            assert_eq!((run.status, &result["frames"]), (Some(status), &cut["frames"]), "{run:?}");
            assert!(command == "export" || result["damaged_at"].is_u64(), "{run:?}");
            let text = folder.run(&format!("replay {command} {file}"));
            assert!((text.stdout + &text.stderr).contains(&format!("{said} from byte")));
        }
    }
}

#[test]
fn a_replay_with_no_hash_is_not_called_verified() {
    let folder = Folder::new("no-hash");
    let opens = |&len: &usize| {
        folder.write("a", &GOLDEN[..len]);
        fdsync_smol::inspect_replay(folder.0.join("a")).is_ok_and(|mut it| it.info().is_ok())
    };
    (0..GOLDEN.len()).find(opens).unwrap();
    folder.run("replay verify a").assert_error(1, "nothing was verified");
}

#[test]
fn another_games_replay_is_described_but_not_played() {
    let (folder, settings) =
        (Folder::new("foreign"), RoomSettings::new(1).with_last_frame(FrameId(4)));
    let mut session = Session::<Idle>::builder().offline(settings).unwrap();
    session.record(folder.0.join("a")).unwrap();
    session.client().ready(&()).unwrap();
    wait_until(|| session.update().confirmed_frame() == FrameId(4));
    drop(session);
    let info = folder.run("replay info a --json").json();
    assert_eq!((&info["frames"], &info["game"]), (&json!(4), &json!("idle")));
    folder.run("replay verify a").assert_error(1, "is of another game or version, \"idle\"");
}

#[test]
fn hash_logs_are_compared_on_the_frames_that_they_share_however_they_were_saved() {
    let log = |lines: &[(u32, u64)]| {
        String::from_iter(lines.iter().map(|(frame, hash)| format!("{frame} {hash:016x}\n")))
    };
    let plain = log(&[(0, 10), (1, 11), (2, 12), (0, 20), (1, 21)]);
    let edited = format!("\u{feff}{}\r\n", log(&[(1, 11), (2, 12), (3, 13)]).replace('\n', "\r\n"));
    let wide = Vec::from_iter(edited.encode_utf16().flat_map(u16::to_le_bytes));
    let (wrong, late) = (log(&[(2, 12), (0, 20), (1, 99)]), log(&[(9, 19)]));
    let files = [("plain", &plain), ("edited", &edited), ("wrong", &wrong), ("late", &late)];
    let folder = folder_with("logs", &files.map(|(file, text)| (file, text.as_bytes())));
    fs::write(folder.0.join("wide"), wide).unwrap();

    for file in ["edited", "wide"] {
        assert_eq!(folder.run(&format!("diff plain {file} --json")).json()["shared_frames"], 2);
    }
    let diff = folder.run("diff plain wrong");
    assert!(diff.status == Some(1) && diff.stdout.contains("frame: 1 of match 2"), "{diff:?}");
    folder.run("diff plain late").assert_error(1, "no frame in common");
    folder.run("diff plain key").assert_error(1, "line 1 is not a frame");
    folder.run("diff plain").assert_error(1, "needs another");
}
