//! Plays a lab match over a bad network, and logs the hash of every frame.

use fdsync_core::math::Rng;
use fdsync_core::{Client, Memory, Simulation, Status, millis, secs};
use fdsync_lab::{Conditions, Match, MatchBuilder};

use crate::{begin, log};

/// Slow enough that clients must predict, whatever their input delay.
const BAD_LINK: Conditions = Conditions::new()
    .with_rtt(millis(100))
    .with_jitter(millis(30))
    .with_loss_percent(10)
    .with_duplicate_percent(2);

/// A match that needs more than so many ticks a frame is stuck.
const TICKS_PER_FRAME: u32 = 10;

/// The whole `main` of a game's `cross` example: [`log_match`], as the check `match`.
pub fn print_match<S: Simulation<Assets: Clone>, M: Memory + 'static>(
    builder: MatchBuilder<S, M>,
    frames: u32,
    play: impl FnMut(&mut Client<S, M>, &mut Rng),
) {
    begin("match");
    log_match(builder, frames, play);
}

/// Plays `frames` frames, or until the game ends, over links with delay, jitter and 10% loss. Logs
/// each frame's hash, then how each client fared, and returns the match as it stands.
///
/// `play` gives a client its inputs and commands, once a tick. It must be deterministic itself.
///
/// Panics if the clients disagree, if one is lost, or if the match gets stuck.
pub fn log_match<S: Simulation<Assets: Clone>, M: Memory + 'static>(
    builder: MatchBuilder<S, M>,
    frames: u32,
    mut play: impl FnMut(&mut Client<S, M>, &mut Rng),
) -> Match<S, M> {
    // On perfect links all clients start at once, so none gets far before the log begins.
    let mut game = builder.with_link(Conditions::new()).start();
    let (clients, ticks) = (game.clients(), frames.saturating_mul(TICKS_PER_FRAME).max(600));
    let turn = secs(1) / (u32::from(game.room().settings().rate()) * clients as u32);
    for index in 0..clients {
        game.link(index).set(BAD_LINK);
        // The runner would take the confirmed frames for itself, so the game loops run here.
        game.device(index).freeze_for(secs(ticks.into()));
    }

    // A frame or two may be confirmed already. The next hash covers them too.
    let (mut rng, mut logged) = (Rng::new(0), game.client(0).confirmed_frame().0);
    for index in (0..ticks).flat_map(|_| 0..clients) {
        game.run_for(turn);
        let now = game.device(index).now();
        let client = game.client(index);
        play(client, &mut rng);
        client.advance(now);
        while let Some(frame) = client.poll_confirmed() {
            if index == 0 && (1..=frames).contains(&frame.id().0) {
                logged += 1;
                assert_eq!(frame.id().0, logged, "the log would miss a frame");
                log!("frame {}: {:016x}", frame.id(), frame.hash());
            }
        }
        if let Some(frame) = client.stats().first_desync_frame {
            panic!("the clients of one process differ at frame {frame}: run the checker");
        }
        let status = client.status();
        assert!(!matches!(status, Status::Disconnected(_)), "client {index} is lost: {status:?}");
        if index == 0 && (logged >= frames || status == Status::Lobby) {
            (0..clients).for_each(|index| log_client(&mut game, index));
            return game;
        }
    }
    panic!("the match is stuck at frame {logged}");
}

/// The same hashes could come of other packets and rollbacks. These figures could not.
fn log_client<S: Simulation, M: Memory + 'static>(game: &mut Match<S, M>, index: usize) {
    let traffic = game.link(index).traffic();
    log!("client {index}: {:?} {traffic:?}", game.client(index).stats());
}
