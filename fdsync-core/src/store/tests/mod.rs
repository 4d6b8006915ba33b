//! A room's store and its clients, joined with no link between them.

mod catch_up;
mod commits;
mod delayed;
mod device;
mod import;
mod lists;
mod pending;
mod presence;
mod realtime;
mod schemas;
mod storage;
mod undo;

use core::ops::ControlFlow;

use super::{
    ChangeKind, ListPosition, Store, StoreClient, StoreError, StoreEvent, StoreLimits, StoreServer,
    SubscriberId, WriterRole,
};
use crate::wire::{Reader, Writer};
use crate::{FrameId, Heap, Name, RoomSettings, Schema};

crate::schema! {
    const SCHEMA;
    struct Note { TEXT: String, VOTES: i64 [sum], SPOT: u32 [realtime], TRAIL: Vec<u8> [realtime] }
    struct Badge { NICK: String [owner], PEN: u8 [owner, realtime] }
    struct Card { PLACE: ListPosition, BEST: i64 [max] }
    struct Cursor [presence] { LABEL: String, AT: u8 [realtime] }
}

type Server = StoreServer<Heap>;

/// A commit takes up to 640 bytes, and the log keeps about 2,000.
fn limits() -> StoreLimits {
    StoreLimits::of(&RoomSettings::new(4).with_store(4096))
}

fn server() -> Server {
    let mut server = StoreServer::new(&mut Heap, limits(), 4, [1, 2]).unwrap();
    server.set_schema(SCHEMA.into()).unwrap();
    server
}

fn commit_as_room(server: &mut Server, edit: impl FnOnce(&mut Store<Heap>)) {
    edit(&mut server.store());
    server.store().commit().unwrap();
    server.commit_own(&mut vec![0; limits().max_message()]).unwrap();
}

/// A server with a note of each name.
fn server_with(names: &[&str]) -> Server {
    let mut server = server();
    names.iter().for_each(|name| commit_as_room(&mut server, |store| store.create::<Note>(name)));
    server
}

/// What `write` writes in so much space.
fn written(space: usize, write: impl FnOnce(&mut Writer)) -> Vec<u8> {
    let mut buffer = vec![0; space];
    let mut out = Writer::new(&mut buffer);
    write(&mut out);
    out.written().to_vec()
}

/// A store's events, with no borrow of it.
#[derive(Debug, PartialEq)]
enum Polled {
    Loaded,
    Missed,
    Diverged,
    Change(ChangeKind, String),
    Answer(u32, Option<StoreError>),
}

/// A realtime section: its packet's number, its sender's cursor and its operations.
type RealtimePacket = (u32, u32, Vec<u8>);

struct TestClient {
    client: StoreClient<Heap>,
    schema: Schema,
    user: Name,
    writer: Option<SubscriberId>,
    inbox: Vec<u8>,
    outbox: Vec<u8>,
    packets: u32,
}

impl TestClient {
    fn new(user: &str) -> Self {
        Self::with(user, SCHEMA, xxhash_rust::xxh3::xxh3_64(user.as_bytes()))
    }

    fn with(user: &str, schema: Schema, entropy: u64) -> Self {
        let mut client = StoreClient::new(&mut Heap, limits(), schema.into(), entropy).unwrap();
        client.connect(limits(), schema.into()).unwrap();
        let user = user.parse().unwrap();
        Self {
            client,
            schema,
            user,
            writer: None,
            inbox: Vec::new(),
            outbox: Vec::new(),
            packets: 0,
        }
    }

    /// One that has loaded the store, and has no event to poll.
    fn joined(user: &str, server: &mut Server) -> Self {
        let mut client = Self::new(user);
        client.sync(server);
        assert_eq!(client.events(), [Polled::Loaded]);
        client
    }

    fn store(&mut self) -> Store<'_, Heap> {
        self.client.store(0, FrameId(0))
    }

    fn commit(&mut self, edit: impl FnOnce(&mut Store<Heap>)) {
        edit(&mut self.store());
        self.store().commit().unwrap();
    }

    /// Loses all that was on its way.
    fn reconnect(&mut self, server: &mut Server) {
        self.writer.take().into_iter().for_each(|writer| server.unsubscribe(writer, false));
        self.redial();
    }

    /// Turns to a server that has never heard of its last connection.
    fn redial(&mut self) {
        (self.writer, self.inbox, self.outbox, self.packets) = Default::default();
        self.client.connect(limits(), self.schema.into()).unwrap();
    }

    fn send_messages(&mut self, server: &mut Server) {
        if self.outbox.is_empty() {
            self.outbox = written(limits().max_message(), |out| self.client.write_messages(out));
        }
        let mut messages = Reader::new(&self.outbox);
        while !server.lacks_space_for(self.writer)
            && let Some(message) = messages.with_length()
        {
            let member = (&self.user, WriterRole::Player);
            let flow = server.handle_message(message, &mut self.writer, member);
            assert_eq!(flow, Ok(ControlFlow::Continue(())));
        }
        self.outbox = messages.rest().into();
    }

    /// Takes one outbox of the room's messages, and returns how many bytes that was.
    fn receive_messages(&mut self, server: &mut Server) -> usize {
        let Some(writer) = self.writer else { return 0 };
        let bytes = written(limits().max_message(), |out| server.write_messages(writer, out));
        self.inbox.extend(&bytes);
        let used = self.client.read_messages(&self.inbox, limits().backlog()).unwrap();
        self.inbox.drain(..used);
        server.handle_cursor(writer, self.client.cursor());
        bytes.len()
    }

    fn realtime_to_room(&mut self) -> RealtimePacket {
        self.packets += 1;
        let ops = written(1000, |out| {
            if self.client.has_realtime_to_send() {
                self.client.write_realtime(out, self.packets);
            }
        });
        (self.packets, self.client.cursor(), ops)
    }

    fn realtime_from_room(&mut self, server: &mut Server) -> RealtimePacket {
        self.packets += 1;
        let ops = written(1000, |out| {
            server.write_realtime(self.writer.unwrap(), out, usize::MAX, |_, _| {});
        });
        (self.packets, server.cursor(), ops)
    }

    fn deliver_to_room(&self, server: &mut Server, (packet, seen, ops): &RealtimePacket) {
        assert_eq!(server.handle_realtime(self.writer.unwrap(), *packet, (*seen, ops)), Ok(()));
    }

    fn deliver_to_client(&mut self, (packet, seen, ops): &RealtimePacket) {
        assert_eq!(self.client.handle_realtime(*packet, (*seen, ops), |_| true), Ok(()));
    }

    /// Exchanges all that there is to send, with no loss.
    fn sync(&mut self, server: &mut Server) {
        self.exchange(server);
        assert!(self.client.is_settled());
    }

    fn exchange(&mut self, server: &mut Server) {
        for _ in 0..8 {
            self.send_messages(server);
            server.commit_own(&mut vec![0; limits().max_message()]).unwrap();
            while self.receive_messages(server) > 0 {}
            self.client.age_realtime();
            let up = self.realtime_to_room();
            self.deliver_to_room(server, &up);
            let down = self.realtime_from_room(server);
            self.deliver_to_client(&down);
        }
    }

    fn answers(&mut self) -> Vec<Option<StoreError>> {
        let answer = |event| if let Polled::Answer(_, error) = event { Some(error) } else { None };
        self.events().into_iter().filter_map(answer).collect()
    }

    fn events(&mut self) -> Vec<Polled> {
        let (mut store, mut polled) = (self.store(), Vec::new());
        while let Some(event) = store.poll_event() {
            match event {
                StoreEvent::Loaded => polled.push(Polled::Loaded),
                StoreEvent::Missed => polled.push(Polled::Missed),
                StoreEvent::Diverged => polled.push(Polled::Diverged),
                StoreEvent::Committed(id) => polled.push(Polled::Answer(id.0, None)),
                StoreEvent::Refused(id, error) => polled.push(Polled::Answer(id.0, Some(error))),
                StoreEvent::Changed(changes) => {
                    polled.extend(changes.map(|it| Polled::Change(it.kind(), it.object().into())));
                }
            }
        }
        polled
    }
}

fn change(kind: ChangeKind, name: &str) -> Polled {
    Polled::Change(kind, name.into())
}
