//! A client for a page's animation loop, whose connection lives on between pictures.

use std::cell::{RefCell, RefMut};
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use fdsync_core::{ClientConfig, MAX_DATAGRAM, Simulation, Span, Token, millis};

use crate::browser::{Interval, entropy, now};
use crate::socket::Socket;
use crate::{Client, Error, Heap};

/// How often deadlines are looked at when nothing arrives and nothing is drawn.
const TIMER_PERIOD: Span = millis(10);

/// One page's part in a room.
///
/// Call [`update`](Self::update) once per animation frame. A browser gives a hidden tab no such
/// frames and few timers, but it still delivers messages, and answering those keeps the connection.
/// The game is stepped only in `update`. Dropping the session leaves the room.
pub struct Session<S: Simulation> {
    driver: Rc<RefCell<Driver<S>>>,
    _timer: Interval,
}

/// The options of a [`Session`]. It comes from [`Session::builder`].
#[must_use]
pub struct SessionBuilder<S: Simulation> {
    assets: S::Assets,
    config: ClientConfig,
}

/// A session's [`Client`], on loan. What it is told is sent when the guard is dropped.
///
/// Do not hold it across an `await`: what arrives meanwhile is lost.
pub struct ClientGuard<'a, S: Simulation>(RefMut<'a, Driver<S>>);

struct Driver<S: Simulation> {
    client: Client<S>,
    /// Nothing once the client is out for good.
    socket: Option<Socket>,
}

impl<S: Simulation> Session<S> {
    /// Begins to set up a session of a game with no assets, or with its default ones.
    pub fn builder() -> SessionBuilder<S>
    where
        S::Assets: Default,
    {
        Self::builder_with_assets(S::Assets::default())
    }

    /// Begins to set up a session of a game with these assets.
    pub fn builder_with_assets(assets: S::Assets) -> SessionBuilder<S> {
        SessionBuilder { assets, config: ClientConfig::new() }
    }

    /// Lends the client, to give it input or to ready up. No frame is run.
    pub fn client(&mut self) -> ClientGuard<'_, S> {
        ClientGuard(self.driver.borrow_mut())
    }

    /// Runs the logic frames that are due, sends, and lends the client to poll its events and draw
    /// its state.
    pub fn update(&mut self) -> ClientGuard<'_, S> {
        let mut guard = self.client();
        guard.advance(now());
        guard.0.flush();
        guard
    }
}

impl<S: Simulation> SessionBuilder<S> {
    /// How the client plays: input delay, prediction window and the like.
    pub fn with_client_config(mut self, config: ClientConfig) -> Self {
        self.config = config;
        self
    }

    /// Joins the room that a token's text names, at a `ws://` or `wss://` URL. It returns at once:
    /// how the connection fares is told by [`Client::status`] and [`Client::poll_event`].
    pub fn connect(self, url: &str, token: &str) -> Result<Session<S>, Error>
    where
        S::Assets: 'static,
    {
        let token = token.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let token = Token::from_bytes(&BASE64.decode(token).map_err(|_| Error::TokenText)?)?;
        let config = self.config.with_reliable_transport(true);
        let client = Client::new(now(), &mut Heap, config, self.assets, token, entropy())?;
        let driver = Rc::new(RefCell::new(Driver { client, socket: None }));

        let weak = Rc::downgrade(&driver);
        let wake = move |datagram: Option<&mut [u8]>| {
            let Some(driver) = weak.upgrade() else { return };
            let Ok(mut driver) = driver.try_borrow_mut() else { return };
            datagram.into_iter().for_each(|datagram| driver.receive(datagram));
            driver.flush();
        };
        let tick = wake.clone();
        driver.borrow_mut().socket = Some(Socket::open(now(), url, move |it| wake(Some(it)))?);
        Ok(Session { driver, _timer: Interval::start(TIMER_PERIOD, move || tick(None)) })
    }
}

impl<S: Simulation> Driver<S> {
    fn receive(&mut self, datagram: &mut [u8]) {
        self.socket.iter_mut().for_each(|socket| socket.note_arrival(now()));
        self.client.handle_datagram(now(), datagram);
    }

    fn flush(&mut self) {
        let Some(socket) = &mut self.socket else { return };
        let (now, mut buffer) = (now(), [0; MAX_DATAGRAM]);
        self.client.handle_timeout(now);
        while let Some(len) = self.client.poll_transmit(now, &mut buffer) {
            socket.send(now, &buffer[..len]);
        }
        if self.client.poll_timeout().is_none() {
            self.socket = None;
        }
    }
}

impl<S: Simulation> Drop for Session<S> {
    fn drop(&mut self) {
        self.client().leave();
    }
}

impl<S: Simulation> Deref for ClientGuard<'_, S> {
    type Target = Client<S>;

    fn deref(&self) -> &Client<S> {
        &self.0.client
    }
}

impl<S: Simulation> DerefMut for ClientGuard<'_, S> {
    fn deref_mut(&mut self) -> &mut Client<S> {
        &mut self.0.client
    }
}

impl<S: Simulation> Drop for ClientGuard<'_, S> {
    fn drop(&mut self) {
        self.0.flush();
    }
}

impl<S: Simulation> fmt::Debug for Session<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").finish_non_exhaustive()
    }
}

impl<S: Simulation> fmt::Debug for SessionBuilder<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SessionBuilder").field("config", &self.config).finish_non_exhaustive()
    }
}

impl<S: Simulation> fmt::Debug for ClientGuard<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientGuard").field("status", &self.status()).finish_non_exhaustive()
    }
}
