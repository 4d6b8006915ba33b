//! Logs a match, for `cargo xtask cross --game embedded-demo/physics/game` to compare.

use fdsync_lab::Match;
use tumble::{Controls, SEATS, Tumble, bot};

fn main() {
    // Long enough for the pit to fill and for pebbles to score, short enough for an emulator.
    fdsync_cross::print_match(Match::<Tumble>::players(SEATS), 300, |client, rng| {
        if let (Some(game), Some(seat)) = (client.state(), client.seat()) {
            client.input(if rng.chance(1, 64) { Controls::random(rng) } else { bot(game, seat) });
        }
    });
}
