//! One player of any game, from joining a room to leaving it.

mod overlay;
mod screen;
mod viewer;

use std::path::Path;

use fdsync_smol::{Client, ClientGuard, Error, Event, Session, Status, now};

use self::overlay::{Overlay, smooth};
pub(crate) use self::screen::{Screen, ScreenFlags};
pub(crate) use self::viewer::{Playable, watch};
use crate::Fallible;
use crate::games::Frontend;
use crate::output::log;
use crate::window::WindowInput;

pub(crate) struct Player<F: Frontend> {
    session: Session<F::Game>,
    frontend: F,
    /// The room's term and its voters, as last told.
    told: (Option<u32>, usize),
    /// Whether the room's code is yet to be printed.
    pub(crate) tells_code: bool,
    /// The most players that it has reached directly at once in this match.
    most_direct_peers: usize,
}

impl<F: Frontend> Player<F> {
    /// Without a bot the window steers, and without a window nothing does.
    pub(crate) fn new(mut session: Session<F::Game>, bot_seed: Option<u64>) -> Self {
        // A spectator who has been let in already has nobody to ready up.
        let _ = session.client().ready(&());
        Self {
            session,
            frontend: bot_seed.map_or_else(F::default, F::with_bot),
            told: (None, 0),
            tells_code: false,
            most_direct_peers: 0,
        }
    }

    pub(crate) fn client(&mut self) -> ClientGuard<'_, F::Game> {
        self.session.client()
    }

    pub(crate) fn most_direct_peers(&self) -> usize {
        self.most_direct_peers
    }

    pub(crate) fn record(&mut self, path: &Path) -> Fallible {
        let first = self.session.record(path)?;
        if first != path {
            log(format_args!("{path:?} exists: recording to {first:?}"));
        }
        Ok(())
    }

    /// Plays until the window is closed or `is_done`, which is asked after every frame, says so.
    pub(crate) fn play(
        &mut self,
        mut screen: Screen,
        mut is_done: impl FnMut(&mut Client<F::Game>) -> Fallible<bool>,
    ) -> Fallible {
        let mut shown_at = now();
        loop {
            let input = screen.take_input();
            let is_done = self.run_frame(&input, &mut screen.overlay, &mut is_done)?;
            self.check()?;
            self.tell_of_migration();
            self.follow_paths(&mut screen.overlay);
            let mut client = self.session.client();
            if input.toggles_pause {
                let is_paused = client.status() == Status::Paused;
                client.set_paused(!is_paused);
            }
            self.frontend.pass_time(now() - std::mem::replace(&mut shown_at, now()));
            handle_events(&mut client, &mut self.frontend, &mut self.most_direct_peers)?;
            if is_done || input.quits {
                return screen
                    .close(|overlay, picture| overlay.draw(&self.frontend, &mut client, picture));
            } else if let Status::Disconnected(reason) = client.status() {
                drop(client);
                // The transport may know more.
                self.check()?;
                return Err(reason.into());
            } else if client.has_frame() {
                // Not before, so that a failure to join stays the only message.
                screen.tell_if_headless();
            }
            screen.show(|overlay, picture| overlay.draw(&self.frontend, &mut client, picture))?;
            let next_tick = client.next_tick();
            drop(client);
            if let Some(tick) = next_tick.filter(|_| F::USES_POINTER) {
                screen.follow_pointer_until(tick);
            }
            self.session.wait();
        }
    }

    fn follow_paths(&mut self, overlay: &mut Overlay) {
        (overlay.code, overlay.uses_relay) = (self.session.code(), self.session.uses_relay());
        if let Some(code) = overlay.code.as_ref().filter(|_| self.tells_code) {
            log(format_args!("Room code: {code}"));
            self.tells_code = false;
        }
        self.most_direct_peers = self.most_direct_peers.max(self.session.direct_peers().0);
    }

    fn tell_of_migration(&mut self) {
        if !self.session.client().room_migrates() {
            return;
        }
        let (voters, term) = (self.session.voters(), self.session.client().term());
        if std::mem::replace(&mut self.told.0, term).is_some_and(|old| Some(old) != term) {
            let host = if self.session.is_hosting() { "this player" } else { "another player" };
            match self.session.host_addr() {
                Some(at) => log(format_args!("{host} has taken over: the room is now at {at}")),
                None => log(format_args!("{host} has taken over")),
            }
        }
        if voters > 0 && std::mem::replace(&mut self.told.1, voters) != voters {
            log(format_args!("players who can host: {voters}"));
        }
    }

    fn check(&mut self) -> Result<(), Error> {
        while let Some(error) = self.session.poll_error() {
            let Error::Record(..) = error else { return Err(error) };
            log(format_args!("warning: the recording has stopped: {error}"));
        }
        Ok(())
    }

    /// The steps of `Session::update`, taken apart to time the network and the logic.
    /// `is_done` is asked before the client is let go, since a reconnect drops the unpolled frames.
    fn run_frame(
        &mut self,
        input: &WindowInput,
        overlay: &mut Overlay,
        is_done: impl FnOnce(&mut Client<F::Game>) -> Fallible<bool>,
    ) -> Fallible<bool> {
        let began = now();
        let mut client = self.session.client();
        let received = now();
        self.frontend.give_input(input, &mut client);
        client.advance(now());
        self.frontend.look(&mut client);
        let is_done = is_done(&mut client);
        let logic = now() - received;
        drop(client);
        smooth(&mut overlay.panel.logic, logic);
        smooth(&mut overlay.panel.network, now() - began - logic);
        is_done
    }
}

fn handle_events<F: Frontend>(
    client: &mut Client<F::Game>,
    frontend: &mut F,
    most_direct_peers: &mut usize,
) -> Fallible {
    while let Some(event) = client.poll_event() {
        frontend.handle_event(&event);
        match event {
            Event::MatchEnded { .. } if !client.seats().is_empty() => client.ready(&())?,
            Event::MatchStarted => *most_direct_peers = 0,
            Event::Reconnecting => log("the room has fallen silent: reconnecting"),
            Event::Retrying(reason) => log(format_args!("{reason}: trying again")),
            Event::MatchLost => {
                log("the match is lost: nobody has its state any more");
                if !client.seats().is_empty() {
                    client.ready(&())?;
                }
            }
            Event::Undone(last) => {
                log(format_args!("the room was taken over: the match goes on from frame {last}"));
            }
            Event::HostLost => log("the host is silent, and too few are left to take over"),
            Event::Desync { frame, seat: Some(seat), .. } => {
                log(format_args!("desync: the state of seat {seat} differs from frame {frame}"));
            }
            Event::Desync { frame, seat: None, .. } => {
                log(format_args!("desync: this client's state differs from frame {frame}"));
            }
            Event::Restored(frame) => {
                log(format_args!("restored from a snapshot of frame {frame}"))
            }
            _ => {}
        }
    }
    Ok(())
}
