//! However a session ends, each player is told why, and what became of all that they gave.

use fdsync_core::{Disconnect, Pacing, Span, millis};

use super::Swarm;
use super::plan::{any_link, one_of};
use super::subject::Subject;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    /// Over a sound link.
    Goodbye,
    GoodbyeOverBadLink,
    GoodbyeInOutage(Span),
    Kick,
    Closing,
}

impl<S: Subject> Swarm<S> {
    /// Ends the last player's session, or everyone's, in the midst of play.
    pub(super) fn end(&mut self) {
        let outage = Ending::GoodbyeInOutage(millis(one_of(&mut self.rng, [300, 1_500, 4_000])));
        let ending = one_of(
            &mut self.rng,
            [Ending::Goodbye, Ending::GoodbyeOverBadLink, outage, Ending::Kick, Ending::Closing],
        );
        // On a server, one who misses the goodbyes opens the room anew.
        let is_served = self.server.is_some() || self.crashing.is_some();
        let is_reopened = ending == Ending::Closing && is_served;
        let ending = if is_reopened { Ending::Goodbye } else { ending };
        let last = self.players - 1;
        if ending != Ending::Goodbye {
            self.game.link(last).set(any_link(&mut self.rng).with_mtu(self.mtus[last]));
        }
        self.watch.have_players_fidget(&mut self.game);
        self.is_busy = true;
        self.play_until(millis(600), |_| false);
        self.watch.give_last_words(&mut self.game, last, &mut self.rng);
        self.is_busy = false;

        let (now, leavers) = (
            self.game.now(),
            if ending == Ending::Closing { 0..self.honest } else { last..last + 1 },
        );
        self.story.tell(now, format_args!("{leavers:?} end with {ending:?}"));
        leavers.clone().for_each(|index| self.watch.life(index).may_end = true);
        let reason = match ending {
            Ending::Kick => {
                let user = format!("client-{last}").parse().unwrap();
                assert!(match self.server {
                    Some(_) => self.game.server().kick(now, &"lab".parse().unwrap(), &user),
                    None => self.game.room().kick(now, &user),
                });
                Disconnect::Kicked
            }
            Ending::Closing => {
                self.game.room().close(now);
                Disconnect::Closed
            }
            _ => {
                if let Ending::GoodbyeInOutage(span) = ending {
                    self.game.link(last).cut_for(span);
                }
                self.game.client(last).leave();
                Disconnect::Left
            }
        };
        self.converge(|swarm| leavers.clone().all(|index| swarm.watch.life(index).end.is_some()));
        leavers.clone().for_each(|index| assert_eq!(self.watch.life(index).end, Some(reason)));
        self.converge(|swarm| {
            let furthest =
                (0..swarm.honest).max_by_key(|&it| swarm.game.peek(it).confirmed_frame());
            let witness = furthest.expect("there are players");
            let mut players = leavers.clone().filter(|&index| index <= last);
            players.all(|index| swarm.watch.is_accounted_for(&mut swarm.game, index, witness))
        });
        // With these pacings a command waits for the slowest player, perhaps for too long.
        let pacing = self.game.peek_room().settings().pacing();
        if ending == Ending::Goodbye && !matches!(pacing, Pacing::Turns | Pacing::WaitForAll { .. })
        {
            assert_eq!(self.watch.life(last).commands_lost.total(), 0, "a goodbye loses nothing");
        }
    }
}
