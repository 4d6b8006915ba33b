//! Runs thousands of players on one thread.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::net::SocketAddr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::sleep;

use fdsync_smol::{Grant, Instant, Key, MAX_DATAGRAM, Span, Status, millis, mint_token, now, secs};

use super::player::{Player, SEATS, SETTINGS, Tally};
use crate::Fallible;

/// Between two rooms' first handshakes. Being prime to a tick, it spreads the rooms' ticks evenly.
const ROOM_SPACING: Span = millis(7);
/// For the clients' clocks to settle after the last match has started.
const WARM_UP: Span = secs(2);
const START_LIMIT: Span = secs(30);
/// Sleeping, and not waiting on the sockets, spares a server on the same machine the wake-ups.
const ROUND: Span = millis(1);

/// What all threads of a load share.
pub(super) struct Plan {
    pub(super) server: SocketAddr,
    pub(super) key: Key,
    pub(super) length: Span,
    /// Players who have not played yet.
    pub(super) unstarted: AtomicUsize,
    /// When the measuring begins, once they all have.
    pub(super) window: OnceLock<Instant>,
    pub(super) failure: OnceLock<String>,
}

struct Swarm<'a> {
    plan: &'a Plan,
    /// Each with whether it has begun to play.
    players: Vec<(Player, bool)>,
    ticks: BinaryHeap<Reverse<(Instant, usize)>>,
    poll: mio::Poll,
    events: mio::Events,
    buffer: [u8; MAX_DATAGRAM],
}

impl Plan {
    /// Plays these rooms to the end, or until some thread has failed.
    pub(super) fn run(&self, rooms: impl Iterator<Item = u16>) -> Tally {
        let tally = Swarm::new(self).and_then(|mut swarm| swarm.measure(rooms));
        tally.map_err(|cause| self.failure.set(cause.to_string())).unwrap_or_default()
    }
}

impl<'a> Swarm<'a> {
    fn new(plan: &'a Plan) -> Fallible<Self> {
        let (poll, events) = (mio::Poll::new()?, mio::Events::with_capacity(1024));
        let (players, ticks) = Default::default();
        Ok(Self { plan, players, ticks, poll, events, buffer: [0; MAX_DATAGRAM] })
    }

    fn measure(&mut self, rooms: impl Iterator<Item = u16>) -> Fallible<Tally> {
        for room in rooms {
            self.open(room)?;
            self.run_until(now() + ROOM_SPACING)?;
        }
        let give_up = now() + START_LIMIT;
        while self.plan.unstarted.load(Relaxed) > 0 {
            if now() > give_up {
                return Err("not every room's match has started after 30 s".into());
            }
            self.run_until(now() + ROUND)?;
        }
        self.run_until(*self.plan.window.get_or_init(|| now() + WARM_UP))?;

        let began = now();
        self.players.iter_mut().for_each(|(player, _)| player.begin_measuring());
        self.run_until(began + self.plan.length)?;
        let ended = now();
        let tallies =
            self.players.iter_mut().map(|(player, _)| player.tally(self.plan.length, ended));
        Ok(tallies.fold(Tally::default(), Tally::plus))
    }

    fn open(&mut self, room: u16) -> Fallible {
        let name = format!("load-{}-{room}", std::process::id());
        for seat in 0..SEATS {
            let grant = Grant::new(name.parse()?, format!("player-{seat}").parse()?, SETTINGS);
            let (token, index) = (mint_token(&self.plan.key, &grant)?, self.players.len());
            let mut player =
                Player::join(self.plan.server, token, u64::from(room) << 8 | u64::from(seat))?;
            self.poll.registry().register(
                &mut player.socket,
                mio::Token(index),
                mio::Interest::READABLE,
            )?;
            self.players.push((player, false));
            self.ticks.push(Reverse((now(), index)));
        }
        Ok(())
    }

    fn run_until(&mut self, end: Instant) -> Fallible {
        while now() < end {
            if let Some(cause) = self.plan.failure.get() {
                return Err(cause.as_str().into());
            }
            let began = now();
            self.poll.poll(&mut self.events, Some(Span::ZERO.into()))?;
            for event in &self.events {
                self.players[event.token().0].0.receive(&mut self.buffer);
            }
            self.run_ticks(began)?;
            sleep((began + ROUND - now()).into());
        }
        Ok(())
    }

    /// Not more than can be received in a round, so that a load which is behind still listens.
    fn run_ticks(&mut self, now: Instant) -> Fallible {
        for _ in 0..self.events.capacity() / 2 {
            let Some(mut first) = self.ticks.peek_mut().filter(|first| first.0.0 <= now) else {
                break;
            };
            let Reverse((due, index)) = &mut *first;
            let (player, has_started) = &mut self.players[*index];
            *due = player.tick(*due, &mut self.buffer)?;
            if !*has_started && player.status() == Status::Playing {
                *has_started = true;
                self.plan.unstarted.fetch_sub(1, Relaxed);
            }
        }
        Ok(())
    }
}

impl Drop for Swarm<'_> {
    /// A few at a time, since a goodbye that the server's socket has no space for holds a seat.
    fn drop(&mut self) {
        for room in self.players.chunks_mut(SEATS.into()) {
            room.iter_mut().for_each(|(player, _)| player.leave(&mut self.buffer));
            sleep(ROUND.into());
        }
    }
}
