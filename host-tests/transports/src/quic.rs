//! QUIC's unreliable datagrams (RFC 9221), with quinn.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use fdsync_smol::Transport;
use quinn::{ClientConfig, Connecting, Connection, Endpoint, ServerConfig, TransportConfig};
use smol::Task;
use smol::channel::{Receiver, Sender, bounded};
use smol::stream::Stream;

use crate::copy;

/// QUIC starts with packets of 1,200 bytes, which have no space for a whole datagram of ours. On a
/// path that carries no more, lower `RoomSettings::with_max_datagram` instead.
const MTU: u16 = 1_280;

type Arrival = (SocketAddr, Vec<u8>);

/// A QUIC endpoint, whose connections run on smol's global executor.
pub struct Quic {
    endpoint: Endpoint,
    hub: Arc<Hub>,
    arrivals: Pin<Box<Receiver<Arrival>>>,
    /// What was taken from `arrivals` to learn that there is something.
    next: Option<Arrival>,
    _connecting: Task<()>,
}

struct Hub {
    connections: Mutex<HashMap<SocketAddr, Connection>>,
    arrivals: Sender<Arrival>,
}

fn tuning() -> Arc<TransportConfig> {
    let mut config = TransportConfig::default();
    // Past that buffer quinn drops the oldest datagrams.
    config.initial_mtu(MTU).min_mtu(MTU).datagram_send_buffer_size(32 << 10);
    config.into()
}

impl Quic {
    /// Takes connections at `address`.
    pub fn listen(address: SocketAddr, mut config: ServerConfig) -> io::Result<Self> {
        config.transport_config(tuning());
        let endpoint = Endpoint::server(config, address)?;
        Ok(Self::start(endpoint.clone(), |hub| async move {
            while let Some(incoming) = endpoint.accept().await {
                if let Ok(connecting) = incoming.accept() {
                    smol::spawn(Arc::clone(&hub).serve(connecting)).detach();
                }
            }
        }))
    }

    /// Connects from `address` to `server`, whose certificate must be for `name`.
    pub fn dial(
        address: SocketAddr,
        mut config: ClientConfig,
        server: SocketAddr,
        name: &str,
    ) -> io::Result<Self> {
        config.transport_config(tuning());
        let endpoint = Endpoint::client(address)?;
        let connecting = endpoint.connect_with(config, server, name).map_err(io::Error::other)?;
        Ok(Self::start(endpoint, |hub| hub.serve(connecting)))
    }

    fn start<F>(endpoint: Endpoint, connect: impl FnOnce(Arc<Hub>) -> F) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let (sender, arrivals) = bounded(1024);
        let hub = Arc::new(Hub { connections: Mutex::default(), arrivals: sender });
        let _connecting = smol::spawn(connect(Arc::clone(&hub)));
        Self { endpoint, hub, arrivals: Box::pin(arrivals), next: None, _connecting }
    }
}

impl Hub {
    async fn serve(self: Arc<Self>, connecting: Connecting) {
        let Ok(connection) = connecting.await else { return };
        let peer = connection.remote_address();
        self.connections.lock().unwrap().insert(peer, connection.clone());
        while let Ok(datagram) = connection.read_datagram().await
            && self.arrivals.force_send((peer, datagram.into())).is_ok()
        {}
        self.connections.lock().unwrap().remove(&peer);
    }
}

impl Transport for Quic {
    fn receive(&mut self, buffer: &mut [u8]) -> Option<(SocketAddr, usize)> {
        let (from, datagram) = self.next.take().or_else(|| self.arrivals.try_recv().ok())?;
        Some((from, copy(&datagram, buffer)?))
    }

    fn send(&mut self, to: SocketAddr, datagram: &[u8]) {
        if let Some(connection) = self.hub.connections.lock().unwrap().get(&to) {
            let _ = connection.send_datagram(datagram.to_vec().into());
        }
    }

    fn wake_when_ready(&mut self, task: &mut Context<'_>) {
        if self.next.is_none()
            && let Poll::Ready(next) = self.arrivals.as_mut().poll_next(task)
        {
            self.next = next;
        }
        if self.next.is_some() {
            task.waker().wake_by_ref();
        }
    }

    fn local_addr(&self) -> Option<SocketAddr> {
        self.endpoint.local_addr().ok()
    }
}
