//! The game loop that ggrs and fortress-rollback advise, for every player of a match.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;
use std::{thread, time};

use anyhow::Result;
use fdsync_core::math::Rng;
use fdsync_core::{Instant, Span, micros};

use super::bout::{Bout, Counts, Playing};
use super::game::{Board, Controls, Hand};
use crate::meter::{Role, charge};
use crate::wire::Wire;

pub const INPUT_DELAY: usize = 2;
pub const PREDICTION_WINDOW: usize = 8;
/// A peer that hashes compares as often as FDSync does by default.
pub const FRAMES_PER_COMPARISON: u32 = 20;

thread_local! {
    /// The wire's time, for a clock that may hold no `Rc`.
    pub static VIRTUAL_NOW: Cell<Instant> = const { Cell::new(Instant::ZERO) };
}

/// One player's session of a peer.
pub trait Peer<I>: Sized {
    fn open(bout: Bout, socket: Socket) -> Result<Self>;

    /// Polls the network and, once everyone is there, gives `input` and does what is requested.
    fn tick(&mut self, input: I, console: &mut Console<I>) -> Result<()>;

    fn frame(&self) -> i32;

    fn frames_ahead(&self) -> i32;
}

/// One player's end of the wire. An address is a player's number.
pub struct Socket {
    pub player: usize,
    wire: Rc<RefCell<Wire>>,
    incoming: [u8; 4096],
    pub outgoing: [u8; 4096],
}

impl Socket {
    pub fn new(player: usize, wire: &Rc<RefCell<Wire>>) -> Self {
        Self { player, wire: wire.clone(), incoming: [0; _], outgoing: [0; _] }
    }

    pub fn send(&self, to: usize, payload: &[u8]) {
        self.wire.borrow_mut().send(self.player, to, payload);
    }

    pub fn receive(&mut self) -> Option<(usize, &[u8])> {
        let (len, from) = self.wire.borrow_mut().receive(self.player, &mut self.incoming)?;
        Some((from, &self.incoming[..len]))
    }
}

/// The game's side of a peer's requests.
pub struct Console<I> {
    pub board: Board<I>,
    hashes: bool,
    rollbacks: u64,
    steps: u64,
}

impl<I: Controls> Console<I> {
    pub fn save(&self) -> (Option<Board<I>>, Option<u128>) {
        (Some(self.board.clone()), self.hashes.then(|| self.board.checksum()))
    }

    pub fn load(&mut self, saved: Option<Board<I>>) {
        self.board = saved.expect("every frame is saved");
        self.rollbacks += 1;
    }

    pub fn step(&mut self, inputs: impl Iterator<Item = I>) {
        self.board.play(inputs);
        self.steps += 1;
    }
}

struct Player<I, P> {
    session: P,
    console: Console<I>,
    hand: Hand<I>,
    due: Instant,
    /// By how much it has fallen behind the clock.
    lost: Span,
}

pub struct Mesh<I, P> {
    tick: Span,
    wire: Rc<RefCell<Wire>>,
    players: Vec<Player<I, P>>,
    /// Only in real time.
    began: Option<time::Instant>,
}

impl<I: Controls, P: Peer<I>> Mesh<I, P> {
    pub fn new(bout: Bout) -> Result<Self> {
        let Bout { load, seed, contender, .. } = bout;
        let wire = Rc::new(RefCell::new(Wire::new(load.players(), load.path(), seed)));
        let (mut rng, hashes) = (Rng::new(seed), contender.hashes());
        let player = |player| {
            Ok(Player {
                session: P::open(bout, Socket::new(player, &wire))?,
                console: Console { board: Board::default(), hashes, rollbacks: 0, steps: 0 },
                hand: Hand::new(load.habit(), seed, player),
                due: Instant::ZERO + micros(rng.next_u64() % load.tick().as_micros()),
                lost: Span::ZERO,
            })
        };
        let players = (0..load.players()).map(player).collect::<Result<_>>()?;
        let began = contender.reads_the_system_clock().then(time::Instant::now);
        Ok(Self { tick: load.tick(), wire, players, began })
    }
}

impl<I: Controls, P: Peer<I>> Playing for Mesh<I, P> {
    fn run_for(&mut self, span: Span) -> Result<()> {
        let end = self.wire.borrow().now + span;
        loop {
            let next = self.players.iter_mut().min_by_key(|player| player.due);
            let Player { session, console, hand, due, lost } = next.expect("there are players");
            let now = end.min(*due);
            self.wire.borrow_mut().now = now;
            if now == end {
                return Ok(());
            }
            if let Some(began) = self.began {
                // Ticks and arrivals keep their order on a busy machine, so it causes no stalls.
                let since_start = Duration::from_micros(now.as_micros());
                thread::sleep(since_start.saturating_sub(began.elapsed()));
            }
            VIRTUAL_NOW.set(now);
            let before = session.frame();
            charge(Role::Client, || session.tick(hand.input, console))?;
            if session.frame() > before {
                hand.move_on();
            } else {
                *lost = *lost + self.tick;
            }
            // As in ggrs's example. Obeying its wait recommendations as well only adds stalls.
            let slowing = if session.frames_ahead() > 0 { self.tick / 10 } else { Span::ZERO };
            *lost = *lost + slowing;
            *due = now + self.tick + slowing;
        }
    }

    fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        for (index, Player { session, console, lost, .. }) in self.players.iter().enumerate() {
            let frames = session.frame() as u64;
            counts.wire_bytes += self.wire.borrow().wire_bytes(index);
            counts.frames += frames;
            counts.stalled_ticks += lost.as_micros() as f64 / self.tick.as_micros() as f64;
            counts.rollbacks += console.rollbacks;
            counts.resimulated_frames += console.steps - frames;
        }
        counts
    }
}
