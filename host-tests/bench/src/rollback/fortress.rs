//! A player of fortress-rollback, on virtual time.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use fortress_rollback::network::codec;
use fortress_rollback::{
    Config, DesyncDetection, FortressEvent, FortressRequest, Message, NonBlockingSocket,
    P2PSession, PlayerHandle, ProtocolConfig, SessionBuilder, SessionState,
};

use super::bout::Bout;
use super::game::{Board, Controls};
use super::mesh::{
    Console, FRAMES_PER_COMPARISON, INPUT_DELAY, PREDICTION_WINDOW, Peer, Socket, VIRTUAL_NOW,
};

pub struct Fortress<I: Controls>(P2PSession<Types<I>>, PlayerHandle);

struct Types<I>(PhantomData<I>);

impl<I: Controls> Config for Types<I> {
    type Input = I;
    type State = Board<I>;
    type Address = usize;
}

/// It encodes and reserves as fortress-rollback's own UDP socket does.
impl NonBlockingSocket<usize> for Socket {
    fn send_to(&mut self, message: &Message, &to: &usize) {
        let len = codec::encode_into(message, &mut self.outgoing).expect("a message fits");
        self.send(to, &self.outgoing[..len]);
    }

    fn receive_all_messages(&mut self) -> Vec<(usize, Message)> {
        let mut messages = Vec::with_capacity(4);
        while let Some((from, bytes)) = self.receive() {
            messages.push((from, codec::decode_message(bytes).expect("the wire alters nothing").0));
        }
        messages
    }
}

impl<I: Controls> Peer<I> for Fortress<I> {
    fn open(Bout { load, contender, seed, .. }: Bout, socket: Socket) -> Result<Self> {
        let (player, origin) = (socket.player, Instant::now());
        VIRTUAL_NOW.set(fdsync_core::Instant::ZERO);
        let clock = move || origin + Duration::from_micros(VIRTUAL_NOW.get().as_micros());
        let protocol = ProtocolConfig {
            clock: Some(Arc::new(clock)),
            protocol_rng_seed: Some(seed << 8 | player as u64),
            ..ProtocolConfig::default()
        };
        let detection = if contender.hashes() {
            DesyncDetection::On { interval: FRAMES_PER_COMPARISON }
        } else {
            DesyncDetection::Off
        };
        let alone = SessionBuilder::new()
            .with_protocol_config(protocol)
            .with_desync_detection_mode(detection)
            .with_max_prediction_window(PREDICTION_WINDOW)
            .with_input_delay(INPUT_DELAY)?
            .with_fps(load.rate().into())?
            .with_num_players(load.players())?
            .add_local_player(player)?;
        let mut others = (0..load.players()).filter(|&other| other != player);
        let builder = others.try_fold(alone, |it, other| it.add_remote_player(other, other))?;
        Ok(Self(builder.start_p2p_session(socket)?, PlayerHandle::new(player)))
    }

    fn tick(&mut self, input: I, console: &mut Console<I>) -> Result<()> {
        let Self(session, player) = self;
        for event in session.events() {
            if let FortressEvent::Disconnected { .. } | FortressEvent::DesyncDetected { .. } = event
            {
                bail!("fortress-rollback reports: {event}");
            }
        }
        if session.current_state() == SessionState::Synchronizing {
            session.poll_remote_clients();
            return Ok(());
        }
        session.add_local_input(*player, input)?;
        for request in session.advance_frame()? {
            match request {
                FortressRequest::SaveGameState { cell, frame } => {
                    let (state, checksum) = console.save();
                    cell.save(frame, state, checksum);
                }
                FortressRequest::LoadGameState { cell, .. } => console.load(cell.load()),
                FortressRequest::AdvanceFrame { inputs } => {
                    console.step(inputs.iter().map(|&(input, _)| input));
                }
            }
        }
        Ok(())
    }

    fn frame(&self) -> i32 {
        self.0.current_frame().as_i32()
    }

    fn frames_ahead(&self) -> i32 {
        self.0.frames_ahead()
    }
}
