//! The `soak` workload in real time: a server with a referee and eight sessions in one process,
//! over loopback sockets. Each minute it prints the resident memory, which Linux alone tells.
//!
//! `cargo run --release -p fdsync-scenarios --example real_soak [MINUTES]`

mod link;
mod player;

use std::net::SocketAddr;
use std::thread;
use std::time::Duration;

use fdsync_smol::{
    FrameId, Grant, Instant, Referee, RoomSettings, Server, ServerConfig, Span, Token, block_on,
    generate_key, millis, mint_token, now, secs,
};

use self::player::{Churn, OBJECTS, Player, Unit, stock};

type Fallible<T = ()> = Result<T, Box<dyn std::error::Error>>;

const PLAYERS: usize = 8;
const WRITES_PER_SEC: u64 = 1_000;
const PATIENCE: Span = secs(60);

struct Soak {
    server: SocketAddr,
    tokens: Vec<Token>,
    players: Vec<Player>,
    /// The first hash that was confirmed for each recent frame. A ring, to keep memory flat.
    claims: Vec<Option<(FrameId, u64)>>,
    compared: u64,
    differing: u64,
    writing_since: Option<Instant>,
    writes: u64,
}

fn main() -> Fallible {
    let minutes: usize = std::env::args().nth(1).map_or(Ok(30), |text| text.parse())?;
    let mut soak = Soak::start()?;
    let (began, mut returns) = (now(), Vec::new());
    soak.writing_since = Some(began);
    for minute in 0..minutes {
        let at = |seconds| began + secs(60 * minute as u64 + seconds);
        let (cut_off, restarted) = (minute % PLAYERS, (minute + PLAYERS / 2) % PLAYERS);
        soak.run_to(at(15))?;
        soak.players[cut_off].link.cut_until = at(18);
        soak.run_to(at(18))?;
        returns.push(soak.time_return(cut_off)?);
        soak.run_to(at(45))?;
        soak.players[restarted] = soak.join(restarted)?;
        returns.push(soak.time_return(restarted)?);
        soak.run_to(at(60))?;
        println!("minute {:>2}: {} resident, {} writes", minute + 1, resident()?, soak.writes);
    }
    soak.writing_since = None;
    soak.converge()?;

    returns.sort_unstable();
    let percentile = |percent: usize| {
        let index = (returns.len() * percent).div_ceil(100).saturating_sub(1);
        returns.get(index).map_or(0, |span: &Span| span.as_micros() / 1000)
    };
    println!("{} reconnects: p50 {} ms, p95 {} ms", returns.len(), percentile(50), percentile(95));
    let objects = soak.players[0].session.client().store().objects::<Unit>().count();
    println!("every client has the same store, of {objects} objects");
    println!("{} of {} compared hashes differ", soak.differing, soak.compared);
    if soak.differing == 0 && soak.compared > 0 { Ok(()) } else { Err("no agreement".into()) }
}

impl Soak {
    /// Returns once the store is full and everyone plays.
    fn start() -> Fallible<Self> {
        let key = generate_key()?;
        let mut server = Server::bind("127.0.0.1:0", key.clone(), ServerConfig::new())?;
        server.add_referee(Referee::<Churn>::new(()))?;
        let settings = RoomSettings::new(PLAYERS as u8).with_rate(20).with_store(1 << 20);
        let mint = |index| -> Fallible<Token> {
            let grant = Grant::new("soak".parse()?, format!("player {index}").parse()?, settings);
            Ok(mint_token(&key, &grant)?)
        };
        let mut soak = Self {
            server: server.local_addr(),
            tokens: (0..PLAYERS).map(mint).collect::<Fallible<_>>()?,
            players: Vec::new(),
            claims: vec![None; 4096],
            compared: 0,
            differing: 0,
            writing_since: None,
            writes: 0,
        };
        thread::spawn(move || block_on(async { while server.next_event().await.is_some() {} }));
        soak.players = (0..PLAYERS).map(|index| soak.join(index)).collect::<Fallible<_>>()?;
        soak.converge()?;
        let mut stocked = 0;
        while stocked < OBJECTS {
            stocked = stock(soak.players[0].session.client().store(), stocked)?;
            soak.run_to(now() + millis(20))?;
        }
        soak.converge()?;
        soak.players.iter_mut().try_for_each(|player| player.session.client().ready(&()))?;
        soak.run_until("the start", |soak| soak.players.iter().all(|it| it.frame.is_some()))?;
        Ok(soak)
    }

    fn join(&self, index: usize) -> Fallible<Player> {
        Player::join(self.server, self.tokens[index].clone(), self.writes + index as u64)
    }

    /// How long it takes until a player shows the frame of the last of the others, or the one
    /// before.
    fn time_return(&mut self, index: usize) -> Fallible<Span> {
        let since = now();
        self.run_until("a reconnect", |soak| {
            let others = soak.players.iter().enumerate().filter(|&(other, _)| other != index);
            let live = others.filter_map(|(_, other)| other.frame).min();
            soak.players[index].frame.is_some_and(|shown| Some(shown + 1) >= live)
        })?;
        Ok(now() - since)
    }

    fn converge(&mut self) -> Fallible {
        let mut due = now();
        self.run_until("identical stores", |soak| {
            if now() < due {
                return false;
            }
            due = now() + secs(1);
            let hashes = Vec::from_iter(soak.players.iter_mut().map(|player| {
                let mut client = player.session.client();
                let store = client.store();
                (store.is_settled() && store.loading().is_none()).then(|| store.hash())
            }));
            hashes.iter().all(|hash| hash.is_some() && *hash == hashes[0])
        })
    }

    fn run_to(&mut self, time: Instant) -> Fallible {
        self.run_until("the clock", |_| now() >= time)
    }

    fn run_until(&mut self, what: &str, mut is_done: impl FnMut(&mut Self) -> bool) -> Fallible {
        let give_up = now() + PATIENCE;
        while !is_done(self) {
            if now() > give_up {
                return Err(format!("waited in vain for {what}").into());
            }
            self.turn();
            thread::sleep(Duration::from_millis(2));
        }
        Ok(())
    }

    fn turn(&mut self) {
        let written_for = self.writing_since.map_or(Span::ZERO, |since| now() - since);
        let owed = written_for.as_micros() * WRITES_PER_SEC / 1_000_000;
        for player in &mut self.players {
            player.link.pump();
            if now() >= player.due {
                self.writes +=
                    player.tick(owed.saturating_sub(self.writes).min(8), |frame, hash| {
                        let index = frame.0 as usize % self.claims.len();
                        match self.claims[index].filter(|claim| claim.0 == frame) {
                            Some((_, first)) => {
                                self.compared += 1;
                                self.differing += u64::from(hash != first);
                            }
                            None => self.claims[index] = Some((frame, hash)),
                        }
                    });
            }
        }
    }
}

fn resident() -> Fallible<String> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    Ok(line.ok_or("the system tells no VmRSS")?.trim().into())
}
