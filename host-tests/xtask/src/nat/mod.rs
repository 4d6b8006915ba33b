//! Two players, who have only a server's address and a code, play through real routers.

mod network;

use std::path::Path;

use anyhow::{Context, Result, ensure};

use self::network::Router::{Ordinary, Strict};
use self::network::{Network, Router};
use crate::program::{Log, Program, number_after, rest_of_line};
use crate::repo::Repo;
use crate::report::{self, Report};
use crate::tools;

#[derive(Clone, Copy)]
pub struct Case {
    routers: [Router; 2],
    bobs_home: usize,
    server: &'static str,
    /// Ann's router gets another address in mid-match.
    moves: bool,
    opens_hole: bool,
}

const PLAIN: Case = Case {
    routers: [Ordinary; 2],
    bobs_home: 1,
    server: "198.51.100.1:7777",
    moves: false,
    opens_hole: true,
};

/// The last has no server: a broadcast finds the room.
pub const CASES: &[(&str, Option<Case>)] = &[
    ("ordinary", Some(PLAIN)),
    ("strict-host", Some(Case { routers: [Strict, Ordinary], opens_hole: false, ..PLAIN })),
    ("strict-guest", Some(Case { routers: [Ordinary, Strict], opens_hole: false, ..PLAIN })),
    ("one-router", Some(Case { routers: [Strict; 2], bobs_home: 0, ..PLAIN })),
    ("new-mapping", Some(Case { moves: true, ..PLAIN })),
    ("ipv6", Some(Case { routers: [Strict; 2], server: "[2001:db8::1]:7777", ..PLAIN })),
    ("broadcast", None),
];

pub fn run(repo: &Repo, names: &[String]) -> Result<()> {
    tools::need_packages(repo, &[("ip", "iproute2"), ("nft", "nftables"), ("sysctl", "procps")])?;
    repo.build_like_tests(&["--bin", "fdsync", "--example", "lan"])?;
    let mut report = Report::default();
    for (name, case) in CASES.iter().filter(|it| report::is_wanted(it.0, names)) {
        report.measure(name, || match case {
            Some(case) => Ok(format!(
                "on the server: {}; at Ann's: {}",
                case.play(repo, false)?,
                case.play(repo, true)?
            )),
            None => find_on_the_lan(repo),
        });
    }
    report.finish()
}

impl Case {
    /// Says how the datagrams went.
    fn play(self, repo: &Repo, is_hosted: bool) -> Result<String> {
        let (network, work) =
            (Network::build(&repo.sh, self.routers, self.bobs_home)?, repo.sh.create_temp_dir()?);
        let start = |machine: &str, line: String| {
            let command = network
                .on(machine)
                .arg(repo.builds().join("debug/fdsync"))
                .args(line.split_whitespace());
            Program::start(
                Log::new(work.path(), machine),
                command.env("XDG_DATA_HOME", work.path()),
            )
        };
        let mut server =
            start("server", format!("serve --open --in-memory --listen {}", self.server))?;
        let address =
            server.wait_for("its address", |log| rest_of_line(&log.read("out"), "join at "))?;
        let frames = if self.moves { 720 } else { 180 };
        let play = |user| {
            format!(
                "play --headless --json --server {address} --user {user} --frames {frames} --hash-log {user}.log"
            )
        };
        let host = if is_hosted { "--relay-host" } else { "" };
        let mut ann = start("ann", format!("{} --bot 1 --create --direct {host}", play("ann")))?;
        let code = ann.wait_for("a code", |log| rest_of_line(&log.read("err"), "Room code: "))?;
        let mut bob = start("bob", format!("{} --bot 2 --code {code}", play("bob")))?;
        if self.moves {
            bob.wait_for("frame 120", |log| log.read("log").lines().nth(120).map(drop))?;
            network.move_ann()?;
        }
        let (ann, bob) = (ann.finish()?, bob.finish()?);
        ensure!(
            ann.read("log").lines().count() > frames && ann.read("log") == bob.read("log"),
            "the hashes differ"
        );
        for log in [ann, bob] {
            let peers = number_after(&log.read("out"), "\"direct_peers\":")
                .context("there is no summary")?;
            ensure!(
                peers == u64::from(self.opens_hole),
                "{} has had {peers} direct peers",
                log.name
            );
        }
        if self.moves {
            let count = network.datagrams_since_move()?;
            ensure!(count >= 10, "only {count} datagrams have come directly since the move");
            return Ok(format!("direct again, {count} datagrams"));
        }
        Ok(if self.opens_hole { "direct" } else { "through the server" }.into())
    }
}

fn find_on_the_lan(repo: &Repo) -> Result<String> {
    let (network, work) = (Network::build(&repo.sh, [Ordinary; 2], 0)?, repo.sh.create_temp_dir()?);
    let start = |machine: &str, role: &str, work: &Path| {
        let command = network.on(machine).arg(repo.builds().join("debug/examples/lan")).arg(role);
        Program::start(Log::new(work, machine), command)
    };
    let (ann, bob) = (start("ann", "host", work.path())?, start("bob", "find", work.path())?);
    let found = bob.finish()?.read("out");
    ann.finish()?;
    ensure!(found.contains("at 192.168.1.2:"), "Bob says: {found}");
    Ok(found.trim().into())
}
