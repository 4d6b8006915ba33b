//! A server's memory, and a match on one that is flooded from loopback.

use std::collections::VecDeque;
use std::io::Write;
use std::net::{TcpStream, UdpSocket};
use std::thread::sleep;
use std::time::{Duration, Instant};

use fdsync_smol::math::Rng;

use crate::kit::*;

const HELLO: [u8; 18] = [0xf0, 2, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];

struct Flood<'a> {
    server: &'a Served,
    rng: Rng,
    half_open: VecDeque<TcpStream>,
}

impl Flood<'_> {
    /// About 20,000 datagrams a second, and 200 TCP connections.
    fn run_for(&mut self, length: Duration) {
        let (began, mut bursts) = (Instant::now(), 0);
        while began.elapsed() < length {
            self.burst();
            bursts += 1;
            sleep((Duration::from_millis(5) * bursts).saturating_sub(began.elapsed()));
        }
    }

    /// From a new port: junk, forged packets of the match, hellos that are never followed up, and
    /// joins whose cookie is genuine and whose token is not.
    fn burst(&mut self) {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.connect(&self.server.udp).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(1))).unwrap();
        let mut challenge = [0; 18];
        let _ = socket.send(&HELLO).and_then(|_| socket.recv(&mut challenge));
        let join = [&[0xf3, 2, 2], &challenge[2..14]].concat();
        for _ in 0..25 {
            let junk = Vec::from_iter((0..self.rng.below(1500)).map(|_| self.rng.next_u32() as u8));
            let forged = [&[0xf6, self.rng.below(2) as u8, 0, 0, 0], &junk[..]].concat();
            let false_join = [&join, &junk[..junk.len().min(150)]].concat();
            for datagram in [&junk[..], &forged, &HELLO, &false_join] {
                socket.send(datagram).unwrap();
            }
        }
        let mut stream = TcpStream::connect(self.server.ws.trim_start_matches("ws://")).unwrap();
        let _ = stream.write(b"GET / HTTP/1.1\r\nUpgrade: webs");
        self.half_open.push_front(stream);
        self.half_open.truncate(400);
    }
}

fn resident_kib(server: &Served) -> u64 {
    let status =
        std::fs::read_to_string(format!("/proc/{}/status", server.process.0.id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim_end_matches("kB").trim().parse().unwrap()
}

#[test]
fn junk_and_half_open_handshakes_leave_a_match_at_full_rate_and_memory_flat() {
    let folder = Folder::new("flood");
    let server = folder.serve(&format!("{LOCAL} --ws 127.0.0.1:0"));
    let _players = [("ann", &server.udp), ("bob", &server.ws)].map(|(user, server)| {
        let own = format!("--server {server} --user {user} --hash-log {user}");
        folder.start(&format!("play --headless --key-file key --room den --bot 1 {own}"))
    });
    let frames = || folder.read("bob").lines().count();
    wait_until(|| frames() > 0);
    let mut flood = Flood { server: &server, rng: Rng::new(1), half_open: VecDeque::new() };
    // Until the flood holds as many TCP connections as its address may have.
    wait_until(|| {
        flood.run_for(Duration::from_millis(100));
        flood.half_open.len() == 400
    });

    // A busy machine can slow any one stretch, and a young match still touches new pages. A server
    // that the flood slows or swells fails them all.
    let log = folder.read("log");
    let reading = || {
        (server.metric("handshake_replies_total"), resident_kib(&server), frames(), Instant::now())
    };
    wait_until(|| {
        let before = reading();
        flood.run_for(Duration::from_secs(4));
        let (replies, kib, frames, at) = reading();
        let (replies, growth) = (replies - before.0, kib.saturating_sub(before.1));
        let rate = (frames - before.2) as f64 / (at - before.3).as_secs_f64();
        println!("{rate:.1} frames a second, {replies} handshakes, {growth} KiB more");
        rate > 59. && replies > 25_000. && growth < 128
    });
    assert_eq!(folder.read("log"), log, "nobody came or went, and no packet is logged");
    let (ann, bob) = (folder.read("ann"), folder.read("bob"));
    assert!(ann.starts_with(&bob) || bob.starts_with(&ann));
}

#[test]
fn closed_rooms_give_their_memory_back_to_the_system() {
    let folder = Folder::new("waves");
    let server = folder.serve(LOCAL);
    let idle = resident_kib(&server);
    // An allocator learns from the first wave to keep the second.
    for wave in 1..=2 {
        folder
            .run(&format!(
                "load --server {} --key-file key --rooms 20 --seconds 1 --json",
                server.udp
            ))
            .json();
        wait_until(|| folder.read("log").matches("room freed").count() == 20 * wave);
        let kept = resident_kib(&server).saturating_sub(idle);
        // Of a room's 2 MB, the allocator may keep the small tables, in each thread's arena.
        assert!(kept < 20 * 600, "{kept} KiB are kept of 20 rooms");
    }
}
