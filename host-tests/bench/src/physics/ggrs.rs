//! Records what ggrs asks of four games.
//!
//! ggrs reads the system clock, and one core cannot simulate four pits in real time. What it asks
//! for depends on the inputs alone, so it plays with a state that is only a hash of those.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;
use std::{thread, time};

use anyhow::{Context, Result, bail};
use fdsync_core::math::Rng;
use fdsync_core::{Instant, Span, micros, secs};
use ggrs::{
    Config, DesyncDetection, GgrsEvent, GgrsRequest, P2PSession, PlayerType, PredictRepeatLast,
    SessionBuilder, SessionState,
};
use tumble::Controls;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::game::{Hand, Inputs, PLAYERS, RATE};
use super::link::Distance;
use super::tape::{Request, Tape};
use crate::rollback::{FRAMES_PER_COMPARISON, INPUT_DELAY, PREDICTION_WINDOW, Socket};
use crate::wire::Wire;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Saving {
    EveryFrame,
    /// Only confirmed frames, which makes rollbacks longer.
    Sparse,
}

struct Types;

impl Config for Types {
    type Input = Controls;
    type InputPredictor = PredictRepeatLast;
    type State = u64;
    type Address = usize;
}

struct Player {
    index: usize,
    session: P2PSession<Types>,
    hand: Hand,
    hash: u64,
    due: Instant,
}

impl Player {
    fn open(saving: Saving, socket: Socket, seed: u64, due: Instant) -> Result<Self> {
        let (index, interval): (usize, u32) = (socket.player, FRAMES_PER_COMPARISON);
        let mut builder: SessionBuilder<Types> = SessionBuilder::new()
            .with_num_players(PLAYERS)?
            .with_fps(RATE.into())?
            .with_input_delay(INPUT_DELAY)
            .with_max_prediction_window(PREDICTION_WINDOW)
            .with_sparse_saving_mode(saving == Saving::Sparse)
            .with_desync_detection_mode(DesyncDetection::On { interval })
            .add_player(PlayerType::Local, index)?;
        for other in (0..PLAYERS).filter(|&other| other != index) {
            builder = builder.add_player(PlayerType::Remote(other), other)?;
        }
        let session: P2PSession<Types> = builder.start_p2p_session(socket)?;
        Ok(Self { index, session, hand: Hand::new(seed, index), hash: 0, due })
    }

    fn tick(&mut self, tape: &mut Tape) -> Result<()> {
        if self.session.current_state() != SessionState::Running {
            self.session.poll_remote_clients();
            return Ok(());
        }
        let before: i32 = self.session.current_frame();
        self.session.add_local_input(self.index, self.hand.input)?;
        for request in self.session.advance_frame()? {
            tape.0.push_back((self.due, self.index, self.obey(request)?));
        }
        if self.session.current_frame() > before {
            self.hand.move_on();
        }
        for event in self.session.events() {
            match event {
                GgrsEvent::Disconnected { addr } => bail!("ggrs lost player {addr}"),
                GgrsEvent::DesyncDetected { frame, .. } => bail!("ggrs desynced at frame {frame}"),
                _ => {}
            }
        }
        Ok(())
    }

    fn obey(&mut self, request: GgrsRequest<Types>) -> Result<Request> {
        Ok(match request {
            GgrsRequest::AdvanceFrame { inputs } => {
                let inputs: Inputs = std::array::from_fn(|seat| Some(inputs[seat].0));
                self.hash = xxh3_64_with_seed(&bincode::serialize(&inputs)?, self.hash);
                Request::Step(inputs)
            }
            GgrsRequest::SaveGameState { cell, frame } => {
                cell.save(frame, Some(self.hash), Some(self.hash.into()));
                Request::Save
            }
            GgrsRequest::LoadGameState { cell, frame } => {
                self.hash = cell.load().context("ggrs loads a frame that was not saved")?;
                Request::Load { frame: frame.try_into()? }
            }
        })
    }
}

/// It takes as long as the match lasts.
pub fn record(saving: Saving, distance: Distance, length: Span, seed: u64) -> Result<Tape> {
    let wire: Rc<RefCell<Wire>> = Rc::new(RefCell::new(Wire::new(PLAYERS, distance.path(), seed)));
    let (tick, mut rng): (Span, Rng) = (secs(1) / RATE.into(), Rng::new(seed));
    let open = |index| {
        let due: Instant = Instant::ZERO + micros(rng.next_u64() % tick.as_micros());
        Player::open(saving, Socket::new(index, &wire), seed, due)
    };
    let mut players: Vec<Player> = (0..PLAYERS).map(open).collect::<Result<_>>()?;
    let (mut tape, began): (Tape, time::Instant) = (Tape::default(), time::Instant::now());
    let is_due = |player: &&mut Player| player.due < Instant::ZERO + length;
    while let Some(player) = players.iter_mut().filter(is_due).min_by_key(|player| player.due) {
        thread::sleep(
            Duration::from_micros(player.due.as_micros()).saturating_sub(began.elapsed()),
        );
        wire.borrow_mut().now = player.due;
        player.tick(&mut tape)?;
        // As in ggrs's example.
        let slowing: Span = if player.session.frames_ahead() > 0 { tick / 10 } else { Span::ZERO };
        player.due = player.due + tick + slowing;
    }
    Ok(tape)
}
