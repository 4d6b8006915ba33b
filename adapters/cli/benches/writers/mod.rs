//! Writers who each commit as soon as their last commit is answered. They share one thread and a
//! few sockets, so that they leave the server most of the machine.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::io::ErrorKind;
use std::net::UdpSocket;
use std::time::Duration;

use fdsync_smol::{
    Client, ClientConfig, Grant, Heap, Instant, Key, MAX_DATAGRAM, Name, Schema, Span, Status,
    Store, StoreApp, StoreEvent, StoreOnly, connection_of, generate_key, mint_token, now, schema,
    secs,
};
use smol::future::or;
use smol::{Async, Timer};

use crate::kit::Fallible;

/// A default socket buffer holds what so many are sent in a round.
const WRITERS_PER_SOCKET: usize = 32;
/// Many writers sleep so long when idle, since waking them for each datagram would cost the server.
const ROUND: Duration = Duration::from_micros(250);
const PATIENCE: Span = secs(120);

schema! {
    pub(crate) const SCHEMA;
    pub(crate) struct Shape {
        A: u32, B: u32, C: u32, D: u32, E: u32, F: u32, G: u32, H: u32, I: u32, J: u32,
    }
}

struct Drawing;

impl StoreApp for Drawing {
    const NAME: &'static str = "edits 1";
    const SCHEMA: Schema = SCHEMA;
}

/// Makes the writes of a user's commit with this number.
pub(crate) type Edit = fn(&mut Store, &Name, u32);

pub(crate) fn set_ten_fields(store: &mut Store, name: &str, value: u32) {
    if !store.contains::<Shape>(name) {
        store.create::<Shape>(name);
    }
    let fields = [Shape::A, Shape::B, Shape::C, Shape::D, Shape::E];
    for field in fields.into_iter().chain([Shape::F, Shape::G, Shape::H, Shape::I, Shape::J]) {
        store.set(name, field, &value);
    }
}

struct Writer {
    client: Client<StoreOnly<Drawing>>,
    user: Name,
    commits: u32,
    /// When the commit that is not answered yet was made.
    waiting_since: Option<Instant>,
    /// When it may make the next.
    rested_at: Instant,
    due: Instant,
}

pub(crate) struct Writers {
    server: String,
    sockets: Vec<Async<UdpSocket>>,
    writers: Vec<Writer>,
    /// The index of each connection's writer.
    connections: BTreeMap<u32, usize>,
    /// Nothing while they only listen.
    pub(crate) edit: Option<Edit>,
    /// How long each waits after an answer.
    pub(crate) pause: Span,
    /// Of each commit that has been answered.
    pub(crate) latencies: Vec<Duration>,
}

impl Writers {
    pub(crate) fn new(server: &str) -> Self {
        let (sockets, writers, connections, edit, latencies) = Default::default();
        Self {
            server: server.into(),
            sockets,
            writers,
            connections,
            edit,
            pause: Span::ZERO,
            latencies,
        }
    }

    /// Returns once the writer has the whole store, with the number of objects in that.
    pub(crate) fn join(&mut self, key: &Key, grant: &Grant) -> Fallible<usize> {
        let index = self.writers.len();
        if index.is_multiple_of(WRITERS_PER_SOCKET) {
            let socket = UdpSocket::bind("127.0.0.1:0")?;
            socket.connect(&self.server)?;
            self.sockets.push(Async::new(socket)?);
        }
        let config = ClientConfig::new().with_room_limits(*grant.settings());
        let (token, entropy) = (mint_token(key, grant)?, generate_key()?.to_bytes());
        let client = Client::new(now(), &mut Heap, config, (), token, entropy)?;
        let user = grant.user().clone();
        self.writers.push(Writer {
            client,
            user,
            commits: 0,
            waiting_since: None,
            rested_at: now(),
            due: now(),
        });
        self.run_until(|it| {
            let client = &mut it.writers[index].client;
            client.status() == Status::Lobby && client.store().loading().is_none()
        })?;
        Ok(self.writers[index].client.store().objects::<Shape>().count())
    }

    pub(crate) fn run_for(&mut self, length: Duration) -> Fallible {
        let end = now() + length.into();
        self.run(end, |_| false).map(drop)
    }

    pub(crate) fn run_until(&mut self, is_done: impl FnMut(&mut Self) -> bool) -> Fallible {
        if self.run(now() + PATIENCE, is_done)? {
            Ok(())
        } else {
            Err("the writers are stuck".into())
        }
    }

    /// Returns whether it was done before `end`.
    fn run(&mut self, end: Instant, mut is_done: impl FnMut(&mut Self) -> bool) -> Fallible<bool> {
        let mut buffer = [0; MAX_DATAGRAM];
        self.writers.iter_mut().for_each(|writer| writer.due = Instant::ZERO);
        while now() < end {
            let mut has_received = false;
            for socket in 0..self.sockets.len() {
                has_received |= self.receive(socket, &mut buffer)?;
                self.serve(socket, &mut buffer)?;
            }
            if is_done(self) {
                return Ok(true);
            } else if !has_received {
                self.wait(end);
            }
        }
        Ok(false)
    }

    fn receive(&mut self, socket: usize, buffer: &mut [u8]) -> Fallible<bool> {
        let mut has_received = false;
        loop {
            let datagram = match self.sockets[socket].get_ref().recv(buffer) {
                Ok(len) => &mut buffer[..len],
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(has_received),
                Err(error) => return Err(error.into()),
            };
            // They join one by one, so a handshake or a new connection is the last one's.
            let last = self.writers.len() - 1;
            let id = connection_of(datagram);
            let index = id.map_or(last, |id| *self.connections.entry(id).or_insert(last));
            let writer = &mut self.writers[index];
            writer.client.handle_datagram(now(), datagram);
            (writer.due, has_received) = (Instant::ZERO, true);
        }
    }

    /// Runs those writers of a socket who have something to do.
    fn serve(&mut self, socket: usize, buffer: &mut [u8]) -> Fallible {
        let began = now();
        let writers = self.writers.iter_mut().skip(socket * WRITERS_PER_SOCKET);
        for writer in writers.take(WRITERS_PER_SOCKET).filter(|it| it.due <= began) {
            let now = now();
            writer.client.handle_timeout(now);
            if !matches!(writer.client.status(), Status::Connecting | Status::Lobby) {
                return Err(format!("a writer is {:?}", writer.client.status()).into());
            }
            let mut store = writer.client.store();
            while let Some(event) = store.poll_event() {
                match event {
                    StoreEvent::Committed(_) => {
                        let since = writer.waiting_since.take().ok_or("an answer to nothing")?;
                        self.latencies.push((now - since).into());
                        writer.rested_at = now + self.pause;
                    }
                    StoreEvent::Refused(_, cause) => return Err(cause.into()),
                    _ => {}
                }
            }
            let is_resting = now < writer.rested_at;
            if let Some(edit) = self.edit.filter(|_| writer.waiting_since.is_none() && !is_resting)
            {
                edit(&mut store, &writer.user, writer.commits);
                store.commit()?;
                (writer.commits, writer.waiting_since) = (writer.commits + 1, Some(now));
            }
            while let Some(len) = writer.client.poll_transmit(now, buffer) {
                self.sockets[socket].get_ref().send(&buffer[..len])?;
            }
            writer.due = writer.client.poll_timeout().unwrap_or(now);
            if is_resting {
                writer.due = writer.due.min(writer.rested_at);
            }
        }
        Ok(())
    }

    /// A lone writer's latency is measured, so it wakes for each datagram.
    fn wait(&self, end: Instant) {
        let [writer] = &self.writers[..] else { return std::thread::sleep(ROUND) };
        let timer = Timer::after((writer.due.min(end) - now()).into());
        let arrival = poll_fn(|task| self.sockets[0].poll_readable(task).map(drop));
        smol::block_on(or(arrival, async { _ = timer.await }));
    }
}
