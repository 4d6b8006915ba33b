//! Finds out which game a token is for. It is sealed, so only the room can tell.

use std::thread::sleep;
use std::time::Duration;

use fdsync_smol::{Disconnect, Session, Simulation, Status};

use super::Game;
use crate::Fallible;
use crate::interrupt::Interrupt;

const MAX_TRIES: usize = 12;
/// For the room to hear the goodbye of a wrong guess, this player's or another's.
const PAUSE: Duration = Duration::from_millis(200);

pub(crate) struct Search {
    /// By the command line, which is final.
    given: Option<Game>,
    /// By the room's settings.
    seen: Option<Game>,
    tries: usize,
}

impl Search {
    pub(crate) fn new(given: Option<Game>) -> Self {
        Self { given, seen: None, tries: 0 }
    }

    pub(crate) fn next_game(&mut self) -> Fallible<Game> {
        if self.tries == MAX_TRIES {
            return Err(Disconnect::OtherGame.into());
        } else if self.tries > 0 {
            sleep(PAUSE);
        }
        let guess = Game::all().nth(self.tries % Game::all().count());
        self.tries += 1;
        Ok(self.given.or(self.seen).or(guess).unwrap_or_default())
    }

    /// Waits for the room's answer. One that has nothing to do with the game is left to the player.
    pub(crate) fn is_right<S: Simulation>(
        &mut self,
        game: Game,
        session: &mut Session<S>,
        interrupt: &mut Interrupt,
    ) -> bool {
        if self.given.is_some() {
            return true;
        }
        while session.client().status() == Status::Connecting && !interrupt.has_come() {
            session.wait();
        }
        let client = session.client();
        // An empty room takes the game of whoever comes first, so being let in proves nothing.
        self.seen = client.settings().and_then(Game::of_room).or(self.seen);
        !matches!(
            client.status(),
            Status::Disconnected(Disconnect::OtherGame | Disconnect::OtherPacing)
        ) && self.seen.is_none_or(|seen| seen == game)
    }
}
