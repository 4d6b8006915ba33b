//! Matches, from one process or several.

use std::fs::File;
use std::io::BufReader;

use fdsync_games::arena;
use fdsync_smol::{FrameId, Grant, load_key, mint_token, token_text};

use crate::kit::*;

const PLAY: &str = "play --headless --json --key-file key --room den";

#[test]
fn four_players_behind_a_bad_proxy_write_the_same_hash_log() {
    let folder = Folder::new("four");
    let (_server, address) = folder.listen("serve --key-file key");
    let (_proxy, address) = folder.listen(&format!("proxy --to {address} --rtt-ms 100 --loss 10"));
    let players = [0, 1, 2, 3].map(|n| {
        let own = format!("--user p{n} --bot {n} --hash-log {n}.log");
        folder.start(&format!("{PLAY} --server {address} --players 4 --frames 180 {own}"))
    });
    for summary in players.map(|player| player.finish().json()) {
        assert_eq!((&summary["frames"], &summary["desyncs"]), (&180.into(), &0.into()));
        assert!(summary["first_desync_frame"].is_null());
    }
    let log = folder.read("0.log");
    let lines = Vec::from_iter(log.lines().map(|line| line.split_once(' ').unwrap()));
    assert!(lines.iter().map(|(frame, _)| frame.parse::<u32>().unwrap()).eq(0..=180));
    assert!(
        lines.iter().all(|(_, hash)| hash.len() == 16 && u64::from_str_radix(hash, 16).is_ok())
    );
    assert_eq!(["1.log", "2.log", "3.log"].map(|file| folder.read(file)), [log.as_str(); 3]);
}

#[test]
fn a_player_who_stops_early_does_not_cut_another_short() {
    let folder = Folder::new("early");
    let (_server, address) = folder.listen("serve --key-file key");
    let token = folder.run("token --key-file key --room den --user bob").stdout;
    let ann =
        folder.start(&format!("{PLAY} --server {address} --user ann --frames 10 --hash-log a"));
    let bob =
        format!("play --headless --server {address} --frames 60 --hash-log b --token {token}");
    assert_eq!((folder.run(&bob).status, ann.finish().status), (Some(0), Some(0)));
    assert_eq!((folder.read("a").lines().count(), folder.read("b").lines().count()), (11, 61));
    assert!(folder.read("b").starts_with(&folder.read("a")));
}

#[test]
fn a_player_readies_up_again_when_a_match_ends() {
    let folder = Folder::new("rematch");
    let (_server, address) = folder.listen("serve --key-file key");
    let short = arena::settings(1).with_last_frame(FrameId(5));
    let grant = Grant::new("den".parse().unwrap(), "ann".parse().unwrap(), short);
    let token = token_text(&mint_token(&load_key(folder.0.join("key")).unwrap(), &grant).unwrap());
    let _ann =
        folder.start(&format!("play --headless --server {address} --token {token} --hash-log a"));
    wait_until(|| folder.read("a").lines().count() >= 12);
    let frames = String::from_iter(folder.read("a").lines().take(12).map(|line| &line[..1]));
    assert_eq!(frames, "012345012345");
}

#[test]
fn a_refusal_is_a_failure_with_its_reason() {
    let folder = Folder::new("refusal");
    let (_server, address) = folder.listen("serve --key-file key");
    let play = format!("{PLAY} --server {address} --players 1");
    let _ann = folder.start(&format!("{play} --user ann --hash-log a"));
    wait_until(|| !folder.read("a").is_empty());
    folder.run(&format!("{play} --user bob")).assert_error(1, "the room is full");
}

#[test]
fn the_demos_players_agree_and_its_screenshot_is_a_picture() {
    let folder = Folder::new("demo");
    let summary = folder.run("demo --headless --seconds 2 --screenshot shot.png --json").json();
    assert_eq!((&summary["hash_agreement"], &summary["players"]), (&1.0.into(), &4.into()));
    for key in
        ["frames", "wire_bytes_per_s", "stalled_share", "stand_in_share", "rollback_depth_mean"]
    {
        assert!(summary[key].is_number(), "{key}");
    }
    let file = BufReader::new(File::open(folder.0.join("shot.png")).unwrap());
    let mut png = png::Decoder::new(file).read_info().unwrap();
    let mut pixels = vec![0; png.output_buffer_size().unwrap()];
    png.next_frame(&mut pixels).unwrap();
    assert!(std::collections::HashSet::<&[u8]>::from_iter(pixels.chunks(3)).len() > 8);
}

#[test]
fn the_lab_depends_on_its_seed_and_link_alone() {
    let folder = Folder::new("lab");
    let lab = |flags| folder.run(&format!("lab duel --seconds 3 --json {flags}")).json();
    assert_eq!(lab("--seed 1"), lab("--seed 1"));
    assert_ne!(lab("--seed 1")["last_hash"], lab("--seed 2")["last_hash"]);
    assert_eq!(lab("--loss 5")["is_standard_link"], true);
    assert_eq!(lab("--loss 5.5")["is_standard_link"], false);
}

#[test]
fn the_labs_report_is_written_only_by_a_run_that_ends_and_a_bad_path_fails_first() {
    let folder = Folder::new("lab-report");
    folder.write("run.html", "older");
    folder.run("lab duel --loss 100 --report run.html").assert_error(1, "did not start");
    assert_eq!(folder.read("run.html"), "older");
    for path in ["nowhere/run.html", "."] {
        let run = folder.run(&format!("lab duel --loss 100 --report {path}"));
        run.assert_error(1, &format!("cannot write {path}: "));
    }

    let figures = folder.run("lab duel --seconds 2 --json --report run.html").json();
    assert!(figures["missed_targets"].is_array());
    assert!(folder.read("run.html").contains(figures["last_hash"].as_str().unwrap()));
}
