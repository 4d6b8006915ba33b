//! Direct paths that fail, and peers that lie on them. The swarm's rules hold all the same.

use fdsync_core::math::Rng;
use fdsync_core::millis;
use fdsync_lab::{Conditions, Match};

use super::plan::{any_link, one_of};
use super::story::Story;
use super::subject::Subject;
use crate::tamper::garble;

/// It has random numbers of its own, so that a seed's other faults are the same with it and without.
pub(super) struct PeerFaults(Rng);

impl PeerFaults {
    pub(super) fn of(seed: u64) -> Option<Self> {
        seed.is_multiple_of(7).then(|| Self(Rng::new(seed.rotate_left(40) ^ 7)))
    }

    pub(super) fn any_link(&mut self) -> Conditions {
        any_link(&mut self.0).with_rtt(millis(self.0.below(80).into()))
    }

    pub(super) fn inflict<S: Subject>(
        &mut self,
        game: &mut Match<S>,
        players: usize,
        story: &mut Story,
    ) {
        let one = self.0.below(players as u32) as usize;
        let other = (one + 1 + self.0.below(players as u32 - 1) as usize) % players;
        let fault = match self.0.below(6) {
            0 | 1 => {
                game.peer_link(one, other)
                    .cut_for(millis(one_of(&mut self.0, [100, 1_500, 5_000])));
                "is cut"
            }
            2 => {
                game.peer_link(one, other).set(self.any_link());
                "changes"
            }
            3 => {
                game.client(one).lie_to_peers(|body| {
                    body.iter_mut().last().into_iter().for_each(|it| *it ^= 1)
                });
                "carries false inputs"
            }
            4 => {
                game.client(one).lie_to_peers(|body| {
                    let seed =
                        body.iter().fold(0u64, |seed, &byte| seed.rotate_left(7) ^ u64::from(byte));
                    garble(body, &mut Rng::new(seed));
                });
                "carries nonsense"
            }
            _ => return,
        };
        story.tell(game.now(), format_args!("the path from {one} to {other} {fault}"));
    }
}
