//! Asking who hosts a game.

use embassy_time::{Duration, Instant, with_deadline};
use fdsync_core::{Listing, Query};

use crate::Link;

/// A query or its answer may be lost, so it is sent this often.
const QUERIES: u32 = 4;
/// Every link carries this much, so no answer is longer.
const MAX_ANSWER: usize = 200;

/// Asks `ask`, which may be a broadcast address, and listens for as long as `patience`. Returns the
/// first `MAX` hosts that answer. A host answers after `set_listed(true)`, once it has a player.
pub async fn find_rooms<L: Link, const MAX: usize>(
    link: &mut L,
    ask: &L::Address,
    query: &Query,
    patience: Duration,
) -> heapless::Vec<(L::Address, Listing), MAX> {
    let mut found = heapless::Vec::<(L::Address, Listing), MAX>::new();
    let mut buffer = [0; MAX_ANSWER];
    for _ in 0..QUERIES {
        link.send(ask, query.as_bytes());
        let deadline = Instant::now() + patience / QUERIES;
        while Instant::now() < deadline
            && let Ok((len, host)) = with_deadline(deadline, link.receive(&mut buffer)).await
        {
            let Some(listing) = query.read_answer(&buffer[..len]) else { continue };
            match found.iter_mut().find(|(known, _)| *known == host) {
                Some((_, older)) => *older = listing,
                None => drop(found.push((host, listing))),
            }
        }
    }
    found
}
