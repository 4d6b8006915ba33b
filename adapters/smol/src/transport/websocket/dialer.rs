//! A client's WebSocket, which connects again whenever it has something to send.

use std::io;
use std::net::{SocketAddr, TcpStream};
use std::sync::{Arc, Mutex};
use std::task::Context;
use std::time::Duration;

use async_tungstenite::client_async_with_config;
use async_tungstenite::tungstenite::http::Uri;
use futures_rustls::rustls::pki_types::ServerName;
use smol::future::or;
use smol::{Async, Timer, block_on};

use super::pump::{HANDSHAKE_LIMIT, Pump, Stream, WebSocket, hasten, limits, within};
use super::queues::{Arrivals, Departures, Outbox, outbox};
use super::tls::connector;
use crate::system::{Thread, lock};
use crate::{Error, Transport, resolve};

const RETRY: Duration = Duration::from_millis(250);
/// A room sends five times a second, so the stream is dead, as after a change of network.
const IDLE_LIMIT: Duration = Duration::from_secs(3);

pub(crate) struct Dialer {
    // Dropped before the thread is waited for, which tells it to end.
    outbox: Outbox,
    line: Arc<Line>,
    _thread: Thread,
}

struct Line {
    url: Uri,
    server: SocketAddr,
    /// Whose certificate to expect, with `wss://`.
    name: Option<ServerName<'static>>,
    arrivals: Arrivals,
    error: Mutex<Option<io::Error>>,
}

impl Dialer {
    pub(crate) fn start(text: &str) -> Result<Self, Error> {
        let malformed = || Error::Url(text.into());
        let url: Uri = text.parse().map_err(|_| malformed())?;
        let host = url.host().ok_or_else(malformed)?.trim_matches(['[', ']']);
        let (usual_port, name) = match url.scheme_str() {
            Some("ws") => (80, None),
            Some("wss") => (443, Some(host.to_owned().try_into().map_err(|_| malformed())?)),
            _ => return Err(malformed()),
        };
        // `Uri` takes a port that is out of range for none at all.
        let has_port = url.authority().map(|it| it.as_str()) != url.host();
        let port = if has_port { url.port_u16().ok_or_else(malformed)? } else { usual_port };
        let server = resolve((host, port))?;

        let (arrivals, error) = Default::default();
        let line = Arc::new(Line { url, server, name, arrivals, error });
        let (shared, (outbox, departures)) = (Arc::clone(&line), outbox());
        let _thread = Thread::spawn("fdsync-ws", move || block_on(shared.run(departures)))?;
        Ok(Self { outbox, line, _thread })
    }

    pub(crate) fn server(&self) -> SocketAddr {
        self.line.server
    }
}

impl Line {
    async fn run(&self, departures: Departures) {
        let (peer, arrivals) = (self.server, &self.arrivals);
        let pump = Pump { peer, arrivals, departures: &departures, idle_limit: IDLE_LIMIT };
        // The datagram that asks for a connection is lost, and the client sends another.
        while departures.next().await.is_some() {
            let abandoned = async {
                departures.abandoned().await;
                None
            };
            let connecting = async { Some(within(HANDSHAKE_LIMIT, self.connect()).await) };
            *lock(&self.error) = match or(abandoned, connecting).await {
                Some(Ok(socket)) => pump.run(socket).await.err(),
                Some(Err(error)) => Some(error),
                None => return,
            };
            or(departures.abandoned(), async { _ = Timer::after(RETRY).await }).await;
        }
    }

    async fn connect(&self) -> io::Result<WebSocket> {
        let tcp = Async::<TcpStream>::connect(self.server).await?;
        let tcp = hasten(tcp)?;
        let stream: Box<dyn Stream> = match self.name.clone() {
            Some(name) => {
                Box::new(connector().map_err(io::Error::other)?.connect(name, tcp).await?)
            }
            None => Box::new(tcp),
        };
        let upgraded = client_async_with_config(&self.url, stream, limits()).await;
        Ok(upgraded.map_err(io::Error::other)?.0)
    }
}

impl Transport for Dialer {
    fn receive(&mut self, buffer: &mut [u8]) -> Option<(SocketAddr, usize)> {
        self.line.arrivals.pop(buffer)
    }

    fn send(&mut self, _: SocketAddr, datagram: &[u8]) {
        self.outbox.push(datagram);
    }

    fn wake_when_ready(&mut self, task: &mut Context<'_>) {
        self.line.arrivals.wake_when_ready(task);
    }

    fn is_reliable(&self) -> bool {
        true
    }

    fn take_error(&mut self) -> Option<io::Error> {
        lock(&self.line.error).take()
    }
}
