//! A client for any game loop, with a thread that keeps its connection alive.

mod authority;
mod builder;
mod disk;
mod driver;
mod guest;
mod host_storage;
mod hosted_store;
mod hosting;
mod inbox;
mod migrating;
mod route;
mod saved_copy;

use std::future::poll_fn;
use std::net::SocketAddr;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::sync::{Arc, MutexGuard};
use std::thread;
use std::time::Duration;

use async_io::{Timer, block_on};
use fdsync_core::lobby::RoomCode;
use fdsync_core::{Name, Syncable, Token};

pub use self::builder::SessionBuilder;
use self::driver::{Driver, SessionIo};
use self::guest::SessionGuest;
use crate::replay::SessionRecorder;
use crate::system::{Thread, now, until};
use crate::{Client, Error};

/// How long a loop waits while no frame is scheduled: in the lobby, in a pause and in turns.
const IDLE_WAIT: Duration = Duration::from_millis(10);

/// One machine's part in a room, whether it has joined it, hosts it or plays offline.
///
/// Call [`update`](Self::update) once per rendered frame. Between calls, however far apart, a
/// thread of the session's own keeps the connection and a hosted room going. That thread never
/// steps the game, only a hosted [`World`](fdsync_core::World). Dropping the session leaves the
/// room, and closes a hosted one or [hands it over](SessionBuilder::with_migration). That takes a round
/// trip, to deliver what was accepted, and at most as long as [`Client::leave`] says, with 2 s more for
/// a host, 20 s for a successor who lags and 5 s for a slow disk. To hear of what could not be
/// delivered, call that first and go on until
/// [`Event::Disconnected`](fdsync_core::Event::Disconnected).
///
/// ```
/// use fdsync_smol::{Frame, Game, RoomSettings, Session};
///
/// #[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
/// struct Score(u32);
///
/// impl Game for Score {
///     type Input = u32;
///     const NAME: &'static str = "score 1";
///
///     fn step(&mut self, frame: &mut Frame<Self>) {
///         self.0 += frame.inputs().map(|(_, points)| points).sum::<u32>();
///     }
/// }
///
/// // To play with others, call `connect` or `host` in place of `offline`.
/// let mut session = Session::<Score>::builder().offline(RoomSettings::new(1))?;
/// session.client().ready(&())?;
/// while session.update().state().is_none_or(|score| score.0 < 10) {
///     session.client().input(2);
///     session.wait();
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Session<S: Syncable> {
    /// Waited for first, so that the goodbyes are out and the game is dropped on its own thread.
    _background: Thread,
    driver: Arc<Driver<S>>,
    recording: Option<SessionRecorder>,
}

/// A session's [`Client`], on loan. What it is told is sent when the guard is dropped.
///
/// It may be held for any time: the session's thread keeps the connection alive meanwhile.
pub struct ClientGuard<'a, S: Syncable> {
    client: MutexGuard<'a, Client<S>>,
    /// Taken on drop and released after the client, so that the background, which the last flush
    /// may wake, finds the client free.
    io: Option<MutexGuard<'a, SessionIo>>,
    driver: &'a Driver<S>,
    recording: Option<&'a mut SessionRecorder>,
}

impl<S: Syncable> Session<S> {
    /// Begins to set up a session of a game with no assets, or with its default ones.
    pub fn builder() -> SessionBuilder<S>
    where
        S::Assets: Default,
    {
        SessionBuilder::new(S::Assets::default())
    }

    /// Begins to set up a session of a game with these assets.
    pub fn builder_with_assets(assets: S::Assets) -> SessionBuilder<S> {
        SessionBuilder::new(assets)
    }

    fn start(driver: Driver<S>) -> Result<Self, Error>
    where
        Client<S>: Send,
    {
        let driver = Arc::new(driver);
        let shared = Arc::clone(&driver);
        let run = move || block_on(poll_fn(|task| shared.poll(task)));
        Ok(Self { _background: Thread::spawn("fdsync", run)?, driver, recording: None })
    }

    /// Takes in what has arrived and lends the client, to give it input or to ready up. No frame
    /// is run.
    pub fn client(&mut self) -> ClientGuard<'_, S> {
        let mut client = self.driver.client();
        self.driver.receive(&mut client);
        ClientGuard { client, io: None, driver: &self.driver, recording: self.recording.as_mut() }
    }

    /// Takes in what has arrived, runs the logic frames that are due, sends, and lends the client
    /// to poll its events and draw its state. It never waits for the network.
    pub fn update(&mut self) -> ClientGuard<'_, S> {
        let mut guard = self.client();
        guard.client.advance(now());
        drop(guard.driver.flush(&mut guard.client));
        guard
    }

    /// Sleeps until the next logic frame is due, or for 10 ms if none is scheduled. It paces a
    /// loop that has no display to do so.
    pub fn wait(&mut self) {
        thread::sleep(self.time_to_wait());
    }

    /// As [`wait`](Self::wait), for a task on any executor.
    pub async fn wait_async(&mut self) {
        Timer::after(self.time_to_wait()).await;
    }

    /// The address of the session's socket, which a host tells its guests. Offline there is none.
    pub fn local_addr(&self) -> Option<SocketAddr> {
        self.driver.local_addr()
    }

    /// The code that friends [join](SessionBuilder::join_room) the room with, once a lobby service
    /// has answered.
    pub fn code(&self) -> Option<RoomCode> {
        self.driver.with_guest(SessionGuest::code)?
    }

    /// How many other players it reaches directly just now, and the most that it has at once: for
    /// their inputs, or for all of a [hosted](SessionBuilder::host_room) room's datagrams.
    pub fn direct_peers(&mut self) -> (usize, usize) {
        let stats = self.client().stats();
        let tunnel =
            self.driver.with_guest(|it| it.link.lock().guest.direct_paths()).unwrap_or_default();
        (tunnel.0.max(stats.direct_peers.into()), tunnel.1.max(stats.most_direct_peers.into()))
    }

    /// Whether it reaches a room in another player's process through the server just now.
    pub fn uses_relay(&self) -> bool {
        self.driver.with_guest(|it| it.link.lock().guest.uses_relay()).unwrap_or_default()
    }

    /// The next failure that no call could return. Each is given once.
    ///
    /// | Error | Means |
    /// |---|---|
    /// | [`Error::Record`] | The match goes on unrecorded. The next one is recorded again. |
    /// | [`Error::Storage`] | The hosted room's commits wait, and may then be refused. |
    /// | [`Error::SaveStore`] | The saved copy is not up to date. It is tried again each second. |
    /// | [`Error::World`] | The hosted room is closed, and everyone has been told. |
    /// | [`Error::Bind`], [`Error::Setup`], [`Error::StoredRoom`] | The session cannot follow a room that migrates, or take it over. |
    /// | [`Error::Unreachable`] | The client has timed out, and the transport knows why. |
    pub fn poll_error(&mut self) -> Option<Error> {
        self.driver.take_error().or_else(|| self.recording.as_mut()?.error.take())
    }

    /// Has every later connection use this token, which must be for the same room and user. Give one
    /// on [`Event::Retrying`](fdsync_core::Event::Retrying) with `TokenExpired`.
    pub fn set_token(&mut self, token: Token) {
        self.client().set_token(now(), token);
    }

    /// Removes a user from the room that this session hosts, and keeps them out. Returns whether it
    /// had them.
    pub fn kick(&mut self, user: &Name) -> bool {
        self.driver.with_host(|host| host.kick(now(), user)).unwrap_or(false)
    }

    /// Lets a user who was kicked come back. Returns whether they were kept out.
    pub fn lift_kick(&mut self, user: &Name) -> bool {
        self.driver.with_host(|host| host.lift_kick(user)).unwrap_or(false)
    }

    /// Records to a new file at `path`, and each later match to the next free one of `NAME-2.EXT`,
    /// `NAME-3.EXT` and so on. Nothing is overwritten: if `path` is taken, the first file is
    /// numbered too. Returns the first file's path.
    ///
    /// The file is written four times a second, and completed when the match or the session ends.
    pub fn record(&mut self, path: impl AsRef<Path>) -> Result<PathBuf, Error> {
        let (mut recorder, first) = SessionRecorder::begin(path.as_ref())?;
        recorder.error = self.stop_recording().err();
        self.recording = Some(recorder);
        Ok(first)
    }

    /// Completes the file that is being written, and records no more. It fails if there is an error
    /// that has not been polled.
    pub fn stop_recording(&mut self) -> Result<(), Error> {
        self.recording.take().map_or(Ok(()), SessionRecorder::finish)
    }

    fn time_to_wait(&mut self) -> Duration {
        self.client().next_tick().map_or(IDLE_WAIT, until)
    }
}

impl<S: Syncable> Drop for Session<S> {
    fn drop(&mut self) {
        let _ = self.stop_recording();
        self.driver.close();
    }
}

impl<S: Syncable> Deref for ClientGuard<'_, S> {
    type Target = Client<S>;

    fn deref(&self) -> &Client<S> {
        &self.client
    }
}

impl<S: Syncable> DerefMut for ClientGuard<'_, S> {
    fn deref_mut(&mut self) -> &mut Client<S> {
        &mut self.client
    }
}

impl<S: Syncable> Drop for ClientGuard<'_, S> {
    fn drop(&mut self) {
        if let Some(recording) = &mut self.recording {
            recording.capture(|recorder, sink| self.client.record(recorder, sink));
        }
        self.io = Some(self.driver.flush(&mut self.client));
    }
}
