//! A long match of bots, with loss and rollbacks.

use fdsync_cross::log_match;
use fdsync_games::arena::{self, Arena, Bot};

use crate::small::small_match;

const PLAYERS: u8 = 4;
const FRAMES: u32 = 10_000;

pub(crate) fn run() {
    let mut bots: [_; PLAYERS as usize] = core::array::from_fn(|seat| Bot::new(seat as u64));
    let mut game =
        log_match(small_match::<Arena>(arena::settings(PLAYERS)), FRAMES, |client, _| {
            if let Some((state, seat)) = client.state().zip(client.seats().iter().next()) {
                client.input(bots[seat.index()].play(state, seat));
            }
        });

    // Equal logs of a match in which nothing happened would prove little.
    let stats = game.client(0).stats();
    assert!(stats.confirmed_frames >= u64::from(FRAMES), "the match was short: {stats:?}");
    assert!(stats.rollbacks > 100 && stats.loss_per_mille > 0, "the link was good: {stats:?}");
    assert!(game.agreed_state().round() > 3, "the bots did not fight");
}
