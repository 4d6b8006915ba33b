//! The limits that the system sets a process, and its addresses.

use std::fs;
use std::net::{TcpStream, UdpSocket};
use std::process::{Command, Stdio};

use crate::kit::*;

const SERVE: &str = "serve --metrics 127.0.0.1:0 --json --listen 127.0.0.1:0 --key-file key";

fn limited(folder: &Folder, limit: &str, line: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(format!(r#"ulimit {limit} && exec "$0" {line}"#));
    shell.arg(env!("CARGO_BIN_EXE_fdsync")).current_dir(&folder.0);
    shell.stdout(Stdio::piped()).stderr(Stdio::piped());
    shell
}

#[test]
fn the_limit_on_open_files_is_raised() {
    let folder = Folder::new("soft-limit");
    let server = folder.serve_by(limited(&folder, "-S -n 64", SERVE));
    let limits = fs::read_to_string(format!("/proc/{}/limits", server.process.0.id())).unwrap();
    let row = limits.lines().find(|row| row.starts_with("Max open files")).unwrap();
    assert_ne!(row.split_whitespace().nth(3), Some("64"));
}

#[test]
fn recordings_and_streams_leave_files_for_the_health_and_the_keys() {
    let folder = Folder::new("hard-limit");
    let line = format!("{SERVE} --record-dir tapes --ws 127.0.0.1:0");
    let server = folder.serve_by(limited(&folder, "-n 32", &line));
    let token = |room| {
        folder.run(&format!("token --key-file key --user ann --own-game 1 --rate 10 --room {room}"))
    };
    let enter = |room| {
        let token = fdsync_smol::parse_token(&token(room).stdout).unwrap();
        let mut session =
            fdsync_smol::Session::<Idle>::builder().connect(&server.udp, token).unwrap();
        session.client().ready(&()).unwrap();
        session
    };
    let _players = Vec::from_iter((0..32).map(enter));
    wait_until(|| fs::read_dir(folder.0.join("tapes")).unwrap().count() == 32);
    let stream = |_| TcpStream::connect(server.ws.trim_start_matches("ws://")).unwrap();
    let _streams = Vec::from_iter((0..40).map(stream));

    server.signal("HUP");
    wait_until(|| folder.read("log").contains("keys reloaded"));
    assert!(server.get("/health").ends_with("ok\n"));
    let log = folder.read("log");
    assert!(log.contains("max_streams=4") && !log.contains("Too many open files"), "{log}");
}

#[test]
fn a_file_that_reaches_the_size_limit_stops_its_recording_and_not_the_server() {
    let folder = Folder::new("size-limit");
    let line = format!("{SERVE} --in-memory --record-dir tapes");
    // The log reaches the limit too.
    let server = folder.serve_by(limited(&folder, "-f 1", &line));
    let _ann = folder.start(&format!("{} --user ann --bot 1", server.play("key", "den")));
    wait_until(|| server.metric("recording_failures_total") == 1.);
    for room in ["one", "two"] {
        folder.run(&format!("{} --user bob --frames 1 --json", server.play("key", room))).json();
    }
    assert!(folder.read("log").len() >= 512);
}

#[test]
fn an_output_that_cannot_be_written_is_an_error_and_leaves_no_empty_file() {
    let folder = Folder::new("no-space");
    folder.write("a", crate::files::GOLDEN);
    for (line, cause) in [
        (format!("{SERVE} --record-dir tapes"), "cannot record to"),
        (format!("{SERVE} --referee --desync-dir tapes"), "cannot write to the folder"),
        (SERVE.into(), "--data-dir, or store nothing with --in-memory"),
        ("replay verify a --hash-log tapes/log".into(), "hash log"),
        ("replay play a --headless --screenshot tapes/shot.png".into(), "screenshot"),
        ("key tapes/key".into(), "key file"),
    ] {
        Process(limited(&folder, "-f 0", &line).spawn().unwrap()).finish().assert_error(1, cause);
        assert_eq!(fs::read_dir(folder.0.join("tapes")).unwrap().count(), 0, "{line}");
    }
}

#[test]
fn a_proxy_on_a_wildcard_answers_from_the_address_that_it_was_reached_at() {
    let [echo, client] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
    let line = format!("proxy --listen 0.0.0.0:0 --json --to {}", echo.local_addr().unwrap());
    let mut proxy = Folder::new("wildcard").start(&line);
    let address = proxy.first_object()["listen"].as_str().unwrap().replace("0.0.0.0", "127.0.0.2");
    [&echo, &client].iter().for_each(|it| it.set_read_timeout(Some(PATIENCE)).unwrap());
    client.send_to(b"ping", &address).unwrap();
    echo.send_to(b"pong", echo.recv_from(&mut [0; 4]).unwrap().1).unwrap();
    assert_eq!(client.recv_from(&mut [0; 4]).unwrap().1.to_string(), address);
}
