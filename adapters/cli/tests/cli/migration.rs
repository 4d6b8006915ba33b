//! A player hosts, and others take over.

use std::fs::File;
use std::net::UdpSocket;

use crate::kit::*;

const PLAY: &str = "play --headless --json --room den";

/// Its log is the file `N.err`.
fn player(folder: &Folder, number: usize, flags: &str) -> Process {
    let log = File::create(folder.0.join(format!("{number}.err"))).unwrap();
    let mut command = folder.command(&format!("{flags} --bot {number} --hash-log {number}.log"));
    Process(command.stderr(log).spawn().unwrap())
}

fn log(folder: &Folder, number: usize) -> String {
    folder.read(&format!("{number}.err"))
}

/// The last word of the last line of a player's log that begins so.
fn last_told(folder: &Folder, number: usize, start: &str) -> Option<String> {
    let log = log(folder, number);
    let line = log.lines().rfind(|line| line.starts_with(start))?;
    line.rsplit(' ').next().map(String::from)
}

fn wait_for_voters(folder: &Folder, numbers: &[usize]) {
    let count = Some(numbers.len().to_string());
    wait_until(|| numbers.iter().all(|&it| last_told(folder, it, "players who can host") == count));
}

fn frames(folder: &Folder, number: usize) -> usize {
    folder.read(&format!("{number}.log")).lines().count()
}

#[test]
fn the_host_and_then_its_successor_are_killed_behind_lossy_proxies_and_the_rest_agree() {
    let folder = Folder::new("kills");
    // Each socket keeps its port from other tests until the player who is to have it starts.
    let sockets = [(); 4].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
    let own = sockets.each_ref().map(|it| it.local_addr().unwrap());
    let proxies = own.map(|to| folder.listen(&format!("proxy --to {to} --rtt-ms 40 --loss 5")));
    let mut players = Vec::from_iter(sockets.into_iter().enumerate().map(|(number, socket)| {
        let room = format!("--key-file key --room den --players 4 --user p{number}");
        let entry = match number {
            0 => format!("--host {} {room}", own[0]),
            _ => {
                let token = folder.run(&format!("token {room}")).stdout;
                format!(
                    "--server {} --listen {} --token {}",
                    proxies[0].1,
                    own[number],
                    token.trim()
                )
            }
        };
        drop(socket);
        let flags = format!(
            "play --headless --json --frames 600 {entry} --advertise {}",
            proxies[number].1
        );
        Some(player(&folder, number, &flags))
    }));
    wait_for_voters(&folder, &[0, 1, 2, 3]);
    wait_until(|| frames(&folder, 1) > 30);

    players[0] = None;
    let has_taken_over = |&it: &usize| last_told(&folder, it, "this player").is_some();
    wait_until(|| (1..4).any(|it| has_taken_over(&it)));
    let successor = (1..4).find(has_taken_over).unwrap();
    let rest = Vec::from_iter((1..4).filter(|&it| it != successor));
    wait_for_voters(&folder, &[1, 2, 3]);
    wait_until(|| {
        last_told(&folder, rest[0], "another player").as_ref() == Some(&proxies[successor].1)
    });
    let before = frames(&folder, rest[0]);
    wait_until(|| frames(&folder, rest[0]) > before + 30);

    players[successor] = None;
    for &number in &rest {
        let summary = players[number].take().unwrap().finish().json();
        assert_eq!((&summary["frames"], &summary["desyncs"]), (&600.into(), &0.into()));
        assert!(summary["takeovers"].as_u64() >= Some(2), "{summary}");
    }
    let [one, other] = [0, 1].map(|at| folder.read(&format!("{}.log", rest[at])));
    assert_eq!((one.lines().count(), &one), (601, &other));
}

#[test]
fn a_host_who_quits_hands_over_and_comes_back_as_a_guest() {
    for game in ["arena", "whiteboard"] {
        let folder = Folder::new(game);
        let play = format!("{PLAY} --key-file key --game {game}");
        let ann = player(&folder, 0, &format!("{play} --user ann --host 127.0.0.1:0 --frames 90"));
        wait_until(|| last_told(&folder, 0, "hosting the room").is_some());
        let host = last_told(&folder, 0, "hosting the room").unwrap();
        let _bob = player(&folder, 1, &format!("{play} --user bob --server {host}"));
        assert_eq!(ann.finish().json()["takeovers"], 0);

        wait_until(|| last_told(&folder, 1, "this player").is_some());
        let host = last_told(&folder, 1, "this player").unwrap();
        let last = frames(&folder, 1) + 120;
        let ann = player(&folder, 2, &format!("{play} --user ann --server {host} --frames {last}"));
        assert_eq!(ann.finish().json()["desyncs"], 0);
        let hashes = folder.read("2.log");
        wait_until(|| folder.read("1.log").contains(hashes.lines().last().unwrap()));
    }
}

#[test]
fn hosting_needs_the_key_and_excludes_a_server() {
    let folder = Folder::new("usage");
    folder.run("play --host 127.0.0.1:0").assert_error(2, "--key-file");
    folder.run("play --host 127.0.0.1:0 --token abc").assert_error(2, "--token");
    let both = format!("{PLAY} --key-file key --user ann --host 127.0.0.1:0 --server 127.0.0.1:1");
    folder.run(&both).assert_error(2, "--server");
}
