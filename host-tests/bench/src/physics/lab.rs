//! FDSync's matches, which the lab plays.

use std::cell::Cell;
use std::rc::Rc;

use anyhow::{Result, bail, ensure};
use fdsync_core::{ClientConfig, Instant, Recorder, Span, Status, secs};
use fdsync_lab::{Conditions, Match};
use tumble::SEATS;

use super::game::{Hand, PLAYERS, Tallied};
use super::link::Distance;
use super::race::Runner;

const JOIN_PATIENCE: Span = secs(60);
const JOIN_KBPS: u32 = 5_000;

pub fn start(config: ClientConfig, distance: Distance, seed: u64) -> Match<Tallied> {
    let builder = Match::<Tallied>::players(SEATS).with_client_config(|_| config);
    let mut game: Match<Tallied> = builder.with_link(distance.link()).with_seed(seed).start();
    (0..PLAYERS).for_each(|player| give_hand(&mut game, player, seed));
    game
}

fn give_hand(game: &mut Match<Tallied>, player: usize, seed: u64) {
    let mut hand: Hand = Hand::new(seed, player);
    game.device(player).script(move |cue| {
        hand.move_on();
        cue.client.input(hand.input);
    });
}

fn check(game: &Match<Tallied>) -> Result<()> {
    if let Some(disagreement) = game.agreement().first_disagreement {
        bail!("{disagreement}");
    }
    for player in 0..game.clients() {
        let status: Status = game.peek(player).status();
        ensure!(status == Status::Playing, "player {player} is {status:?}");
    }
    Ok(())
}

impl Runner for Match<Tallied> {
    fn run_for(&mut self, span: Span) -> Result<()> {
        Match::run_for(self, span);
        check(self)
    }

    fn frames(&self) -> u64 {
        (0..PLAYERS).map(|player| u64::from(self.peek(player).frame().0)).sum()
    }
}

pub struct LateJoin {
    /// From its first datagram until the newcomer's ball is in a frame that it has confirmed.
    pub took: Span,
    pub received_bytes: u64,
    pub state_bytes: usize,
}

/// A fourth player joins after `warm_up`. Every link is slow, the sender's too.
pub fn join_late(warm_up: Span, step_cost: Span, seed: u64) -> Result<LateJoin> {
    let link: Conditions = Distance::Far.link().with_kbps(JOIN_KBPS);
    let builder = Match::<Tallied>::players(SEATS).with_settings(|it| it.with_late_join(SEATS - 1));
    let mut game: Match<Tallied> =
        builder.with_clients(PLAYERS - 1).with_link(link).with_seed(seed).start();
    (0..PLAYERS - 1).for_each(|player| give_hand(&mut game, player, seed));
    game.run_for(warm_up);
    let state_bytes: usize = postcard::experimental::serialized_size(game.agreed_state())?;

    let (began, newcomer): (Instant, usize) = (game.now(), game.add_player());
    game.device(newcomer).set_step_cost(step_cost);
    let plays = |game: &mut Match<Tallied>| {
        let state: Option<&Tallied> = game.peek(newcomer).confirmed_state();
        game.peek(newcomer).status() == Status::Playing
            && state.is_some_and(|state| state.0.players[newcomer].is_some())
    };
    ensure!(game.run_until(JOIN_PATIENCE, plays), "the newcomer did not get in");
    check(&game)?;
    let received_bytes: u64 = game.peek(newcomer).stats().bytes_received;
    Ok(LateJoin { took: game.now() - began, received_bytes, state_bytes })
}

/// The bytes that a player records of the first `length` of a match.
pub fn replay_bytes(length: Span, seed: u64) -> Result<usize> {
    // The replay is the same with rollbacks, which take longer.
    let mut game: Match<Tallied> = start(lockstep(), Distance::Far, seed);
    let (mut hand, mut recorder): (Hand, Recorder) = (Hand::new(seed, 0), Recorder::default());
    let total: Rc<Cell<usize>> = Rc::default();
    let written: Rc<Cell<usize>> = total.clone();
    game.device(0).script(move |cue| {
        cue.client.record(&mut recorder, |bytes| written.update(|len| len + bytes.len()));
        hand.move_on();
        cue.client.input(hand.input);
    });
    Runner::run_for(&mut game, length)?;
    Ok(total.get())
}

pub fn lockstep() -> ClientConfig {
    ClientConfig::new().with_prediction_window(0)
}
