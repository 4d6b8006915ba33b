//! Finds out which game a token or a code is for. Only the room can tell.

use std::thread::sleep;
use std::time::{Duration, Instant};

use fdsync_smol::{Disconnect, Session, Status, Syncable};

use super::BuiltInGame;
use crate::Fallible;
use crate::interrupt::Interrupt;

/// Another player's wrong guess may hold the room for a moment, so a given game is tried again too.
const MAX_TRIES: usize = 12;
/// A player who knows the game has a window to show, and so waits no longer for the answer.
const PATIENCE_IF_GIVEN: Duration = Duration::from_secs(1);
/// For the room to hear the goodbye of a wrong guess, this player's or another's.
const PAUSE: Duration = Duration::from_millis(200);

pub(crate) struct GameSearch {
    /// By the command line, which is final.
    given: Option<BuiltInGame>,
    /// By the room's settings.
    seen: Option<BuiltInGame>,
    tries: usize,
}

impl GameSearch {
    pub(crate) fn new(given: Option<BuiltInGame>) -> Self {
        Self { given, seen: None, tries: 0 }
    }

    pub(crate) fn next_game(&mut self) -> Fallible<BuiltInGame> {
        if self.tries == MAX_TRIES {
            return Err(Disconnect::OtherGame.into());
        } else if self.tries > 0 {
            sleep(PAUSE);
        }
        let guess = BuiltInGame::all().nth(self.tries % BuiltInGame::all().count());
        self.tries += 1;
        Ok(self.given.or(self.seen).or(guess).unwrap_or_default())
    }

    /// Waits for the room's answer. One that has nothing to do with the game is left to the player.
    pub(crate) fn is_right<S: Syncable>(
        &mut self,
        game: BuiltInGame,
        session: &mut Session<S>,
        interrupt: &mut Interrupt,
    ) -> bool {
        let started = Instant::now();
        let is_patient = || self.given.is_none() || started.elapsed() < PATIENCE_IF_GIVEN;
        while session.client().status() == Status::Connecting
            && is_patient()
            && !interrupt.has_come()
        {
            session.wait();
        }
        let client = session.client();
        // An empty room takes the game of whoever comes first, so being let in proves nothing.
        self.seen = self.given.or(client.settings().and_then(BuiltInGame::of_room)).or(self.seen);
        !matches!(
            client.status(),
            Status::Disconnected(Disconnect::OtherGame | Disconnect::OtherPacing)
        ) && self.seen.is_none_or(|seen| seen == game)
    }
}
