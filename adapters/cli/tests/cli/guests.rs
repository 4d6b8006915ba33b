//! An open server, and players who have only its address and a code.

use std::fs::File;

use crate::kit::*;

struct Open {
    folder: Folder,
    server: Served,
}

fn open(name: &str, flags: &str) -> Open {
    let folder = Folder::new(name);
    Open { server: folder.serve(format!("--open --listen 127.0.0.1:0 {flags}").trim()), folder }
}

impl Open {
    /// Its log is the file `USER.err`.
    fn play(&self, user: &str, flags: &str) -> Process {
        let line = format!(
            "play --headless --json --bot 1 --server {} --user {user} {flags}",
            self.server.address
        );
        let log = File::create(self.folder.0.join(format!("{user}.err"))).unwrap();
        Process(self.folder.command(&line).stderr(log).spawn().unwrap())
    }

    fn code_of(&self, user: &str) -> String {
        let code = || {
            Some(
                self.folder
                    .read(&format!("{user}.err"))
                    .split_once("Room code: ")?
                    .1
                    .split_once('\n')?
                    .0
                    .to_owned(),
            )
        };
        wait_until(|| code().is_some());
        code().unwrap()
    }

    fn try_as(&self, flags: &str) -> Finished {
        self.folder
            .run(&format!("play --headless --server {} --user eve {flags}", self.server.address))
    }
}

#[test]
fn two_friends_with_a_code_end_with_the_same_hashes_on_every_path() {
    for (name, flags, peers) in [
        ("server", "--game arena", 0),
        ("direct", "--direct", 1),
        ("board", "--game whiteboard", 0),
        ("relay", "--relay-host", 0),
        ("hole", "--relay-host --direct", 1),
    ] {
        let open = open(name, "--guest-game arena --guest-game whiteboard");
        let ann = open.play("ann", &format!("--create --frames 90 --hash-log ann.log {flags}"));
        let code = open.code_of("ann").to_lowercase().replace('-', "");
        let bob = open.play("bob", &format!("--code {code} --frames 90 --hash-log bob.log"));
        for player in [ann, bob] {
            assert_eq!(player.finish().json()["direct_peers"], peers, "{name}");
        }
        assert_eq!(open.folder.read("ann.log"), open.folder.read("bob.log"));
        assert_eq!(open.server.metric("relayed_bytes_total") > 0.0, flags.contains("relay"));
        let listed = open.folder.run("rooms list").stdout;
        assert!(
            name != "board" || listed.contains(&format!("code {}", open.code_of("ann"))),
            "{listed}"
        );
    }
}

#[test]
fn quick_match_pairs_two_over_udp_and_a_websocket_beside_a_backends_token() {
    let open = open("quick", "--ws 127.0.0.1:0");
    let ann = open.play("ann", "--quick --game range --frames 60");
    let key = open.server.address.split_once('#').unwrap().1;
    let line = format!(
        "play --headless --json --server {}#{key} --user bob --quick --game range --frames 60",
        open.server.ws
    );
    assert_eq!(open.folder.run(&line).json()["frames"], 60);
    assert_eq!(ann.finish().json()["frames"], 60);
    let line = format!(
        "{} --user cyd --frames 5 --json",
        open.server.play("fdsync-data/server.key", "den")
    );
    assert_eq!(open.folder.run(&line).json()["frames"], 5);
}

#[test]
fn a_world_in_a_players_process_goes_on_under_its_code_when_the_host_is_killed() {
    let open = open("world", "");
    let ann = open.play("ann", "--create --relay-host --game range --players 3");
    let code = open.code_of("ann");
    let [bob, cyd] = ["bob", "cyd"].map(|user| open.play(user, &format!("--code {code}")));
    wait_until(|| {
        ["bob.err", "cyd.err"].iter().all(|it| open.folder.read(it).contains("can host: 3"))
    });
    drop(ann);
    wait_until(|| {
        ["bob.err", "cyd.err"].iter().all(|it| open.folder.read(it).contains("has taken over"))
    });
    assert_eq!(
        open.play("ann", &format!("--code {code} --frames 30")).finish().json()["frames"],
        30
    );
    drop((bob, cyd));
}

#[test]
fn the_address_the_code_and_the_seats_outlast_a_killed_server() {
    let folder = Folder::new("restart");
    let server = folder.serve_on_own_port();
    let flags = format!("--open --listen {}", server.udp);
    drop(server);
    let mut open = Open { server: folder.serve(&flags), folder };
    let ann = open.play("ann", "--create --hash-log ann.log");
    let join = format!("--code {}", open.code_of("ann"));
    let bob = open.play("bob", &join);
    wait_until(|| open.folder.read("ann.log").lines().count() > 30);
    drop((bob, open.server.process));
    let address = open.server.address;
    open.server = open.folder.serve(&format!("{flags} --key-file key"));
    assert_eq!(open.server.address, address);
    let last = open.folder.read("ann.log").lines().count() + 60;
    assert_eq!(open.play("bob", &format!("{join} --frames {last}")).finish().json()["desyncs"], 0);
    open.try_as(&join).assert_error(1, "full");

    drop((ann, open.server));
    std::fs::remove_file(open.folder.0.join("fdsync-data/lobby.key")).unwrap();
    open.folder.run(&format!("serve {flags}")).assert_error(1, "lobby.key\" is gone");
}

#[test]
fn each_mistake_of_a_guest_names_its_cause() {
    let mut open = open("mistakes", "--in-memory --guest-game arena --guest-rooms 4,32,512");
    open.try_as("--code 222-222").assert_error(1, "no room has that code");
    open.try_as("--code 22").assert_error(1, "6 or 9");
    open.try_as("--create --game range").assert_error(1, "game");
    open.try_as("--create --quick").assert_error(2, "--quick");
    open.try_as("--relay-host --quick").assert_error(2, "--relay-host");
    let udp = open.server.udp.clone();
    open.server.address = udp.clone();
    open.try_as("--create").assert_error(1, "lacks the server's key");
    open.server.address = format!("{udp}#abc");
    open.try_as("--create").assert_error(2, "cut short");
    open.server.address = format!("{udp}#{}A", "Q".repeat(42));
    open.try_as("--create").assert_error(1, "key");
    let closed = open.folder.serve("--listen 127.0.0.1:0 --key-file key --in-memory");
    open.server.address = format!("{}#{}A", closed.udp, "Q".repeat(42));
    open.try_as("--create").assert_error(1, "--open");
    open.folder
        .run("serve --key-file key --listen 127.0.0.1:0 --guest-game arena")
        .assert_error(1, "need open");
    open.folder
        .run("serve --open --listen 127.0.0.1:0 --guest-rooms 4")
        .assert_error(2, "three numbers");
}

#[test]
fn a_config_opens_the_server() {
    let folder = Folder::new("config");
    folder.write("open.toml", "listen = \"127.0.0.1:0\"\nopen = true\npublic_address = \"play.example:7777\"\nguest_game = \"arena\"\nguest_rooms = [1, 2, 3]\n");
    assert!(folder.serve("--config open.toml").address.starts_with("play.example:7777#"));
}
