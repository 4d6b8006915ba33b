//! A player of ggrs.

use std::marker::PhantomData;

use anyhow::{Result, bail};
use ggrs::{
    Config, DesyncDetection, GgrsEvent, GgrsRequest, Message, NonBlockingSocket, P2PSession,
    PlayerType, PredictRepeatLast, SessionBuilder, SessionState,
};

use super::bout::Bout;
use super::game::{Board, Controls};
use super::mesh::{Console, FRAMES_PER_COMPARISON, INPUT_DELAY, PREDICTION_WINDOW, Peer, Socket};

pub struct Ggrs<I: Controls> {
    session: P2PSession<Types<I>>,
    player: usize,
}

struct Types<I>(PhantomData<I>);

impl<I: Controls> Config for Types<I> {
    type Input = I;
    type InputPredictor = PredictRepeatLast;
    type State = Board<I>;
    type Address = usize;
}

/// It encodes as ggrs's own UDP socket does.
impl NonBlockingSocket<usize> for Socket {
    fn send_to(&mut self, message: &Message, &to: &usize) {
        self.send(to, &bincode::serialize(message).expect("a message can be encoded"));
    }

    fn receive_all_messages(&mut self) -> Vec<(usize, Message)> {
        let decode = |bytes: &[u8]| bincode::deserialize(bytes).expect("the wire alters nothing");
        std::iter::from_fn(|| self.receive().map(|(from, bytes)| (from, decode(bytes)))).collect()
    }
}

impl<I: Controls> Peer<I> for Ggrs<I> {
    fn open(Bout { load, contender, .. }: Bout, socket: Socket) -> Result<Self> {
        let (player, interval) = (socket.player, FRAMES_PER_COMPARISON);
        let mut builder = SessionBuilder::new()
            .with_num_players(load.players())?
            .with_fps(load.rate().into())?
            .with_input_delay(INPUT_DELAY)
            .with_max_prediction_window(PREDICTION_WINDOW)
            .add_player(PlayerType::Local, player)?;
        if contender.hashes() {
            builder = builder.with_desync_detection_mode(DesyncDetection::On { interval });
        }
        for other in (0..load.players()).filter(|&other| other != player) {
            builder = builder.add_player(PlayerType::Remote(other), other)?;
        }
        Ok(Self { session: builder.start_p2p_session(socket)?, player })
    }

    fn tick(&mut self, input: I, console: &mut Console<I>) -> Result<()> {
        if self.session.current_state() != SessionState::Running {
            self.session.poll_remote_clients();
            return Ok(());
        }
        self.session.add_local_input(self.player, input)?;
        // This polls too, so a second poll would only cost instructions.
        for request in self.session.advance_frame()? {
            match request {
                GgrsRequest::AdvanceFrame { inputs } => console.step(inputs.iter().map(|it| it.0)),
                GgrsRequest::LoadGameState { cell, .. } => console.load(cell.load()),
                GgrsRequest::SaveGameState { cell, frame } => {
                    let (state, checksum) = console.save();
                    cell.save(frame, state, checksum);
                }
            }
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

    fn frame(&self) -> i32 {
        self.session.current_frame()
    }

    fn frames_ahead(&self) -> i32 {
        self.session.frames_ahead()
    }
}
