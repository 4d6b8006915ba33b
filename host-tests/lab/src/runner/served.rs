//! What a test can do to a match whose room is on a server.

use fdsync_core::{Heap, Name, Span, Syncable};
use fdsync_server::{ServerConfig, ServerCore, ServerEvent};

use super::backend::Backend;
use super::disk::Disk;
use super::server::SimulatedServer;
use super::{Match, MatchBuilder};
use crate::network::Address;

const NO_SERVER: &str = "the match was built without `with_server`";

impl<S: Syncable> MatchBuilder<S, Heap> {
    /// Has a server open the room, by the logic of `fdsync serve`. `prepare` can give it referees
    /// and worlds. The limits of its rooms are those of `with_room_config`.
    ///
    /// A client whose grant names another room plays there, and is left out of the match's
    /// agreement.
    pub fn with_server(
        mut self,
        config: ServerConfig,
        prepare: impl FnOnce(&mut ServerCore<Address>) + 'static,
    ) -> Self {
        self.server = Some((config, Box::new(prepare)));
        self
    }
}

impl<S: Syncable> Match<S, Heap> {
    /// The server. The runner drives it and takes its events.
    #[track_caller]
    pub fn server(&mut self) -> &mut ServerCore<Address> {
        self.is_room_touched = true;
        &mut self.simulated_server_mut().core
    }

    /// Everything that the server has told its owner so far.
    #[track_caller]
    pub fn server_events(&self) -> &[ServerEvent] {
        self.simulated_server().events.entries()
    }

    /// What the server has recorded of each match, oldest first, once it
    /// [records](ServerCore::start_recording).
    #[track_caller]
    pub fn recordings(&self) -> impl Iterator<Item = &[u8]> {
        self.simulated_server().recordings.iter().map(Vec::as_slice)
    }

    /// Whether there is a [`room`](Self::room) to ask for: the server has opened it since its start.
    #[track_caller]
    pub fn has_room(&self) -> bool {
        self.simulated_server().has_runner()
    }

    /// The server's storage.
    #[track_caller]
    pub fn disk(&mut self) -> &mut Disk {
        &mut self.simulated_server_mut().disk
    }

    /// Kills the server, and starts another on its [`disk`](Self::disk). A transaction that was
    /// running is stored or not, by chance. The new one does not record, and has no referees or
    /// worlds, until the test says so.
    #[track_caller]
    pub fn crash_server(&mut self) {
        self.simulated_server_mut().crash();
    }

    /// Has the next job of one of the server's rooms not return until `span` has passed, as when its
    /// referee or its world hangs.
    #[track_caller]
    pub fn stall_room(&mut self, room: &Name, span: Span) {
        let until = self.now + span;
        self.simulated_server_mut().stalls.insert(room.clone(), until);
    }

    #[track_caller]
    fn simulated_server(&self) -> &SimulatedServer {
        let Backend::Server(server) = &self.backend else { panic!("{NO_SERVER}") };
        server
    }

    #[track_caller]
    fn simulated_server_mut(&mut self) -> &mut SimulatedServer {
        let Backend::Server(server) = &mut self.backend else { panic!("{NO_SERVER}") };
        server
    }
}
