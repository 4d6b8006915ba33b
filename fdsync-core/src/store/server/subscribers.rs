//! What the room keeps for each user of the store. It outlasts their connection, so that one who
//! comes back is sent only what they lack.

use super::realtime::RealtimeSender;
use super::stream::{StreamPosition, StreamSource};
use crate::memory::{Memory, OutOfMemory, row_mut};
use crate::store::author::Author;
use crate::store::messages::{self, StoreHello, StoreResponse};
use crate::store::packet_order::PacketOrder;
use crate::violation::{Broken, Full, invariant};
use crate::wire::Writer;

/// A member's place among the subscribers, for as long as it is connected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SubscriberId(u16);

/// The answer to a hello.
#[derive(Clone, Copy)]
pub(super) enum Greeting {
    Welcome { is_continued: bool },
    Diverged,
}

#[derive(Clone, Copy)]
enum SubscriberLink {
    Owed(Greeting),
    /// It has been told this id of the store.
    Welcomed {
        store_id: u32,
    },
    Diverged,
    Left {
        cursor: u32,
    },
}

pub(super) struct Subscriber {
    pub(super) author: Author,
    /// Its run's index in the ledger.
    pub(super) run: u16,
    pub(super) is_saved: bool,
    /// How many of its commits it has been sent the outcome of.
    pub(super) answered: u32,
    /// That of the last schema which it has been told, or needs not be.
    pub(super) schema_version: u32,
    pub(super) position: StreamPosition,
    pub(super) realtime: RealtimeSender,
    packets: PacketOrder,
    /// The room's cursor and the count of the client's commits from which on the log has an entry for
    /// each of those commits, and no other with its id. Nothing once that has ceased to hold.
    logged_since: Option<(u32, u32)>,
    link: SubscriberLink,
}

impl Subscriber {
    pub(super) fn can_resume_log_at(&self, cursor: u32) -> bool {
        !self.is_diverged()
            && self.logged_since.is_some_and(|since| cursor >= since.0 && self.answered >= since.1)
    }

    pub(super) fn is_diverged(&self) -> bool {
        matches!(self.link, SubscriberLink::Owed(Greeting::Diverged) | SubscriberLink::Diverged)
    }

    /// `cursor` is the room's.
    pub(super) fn leave(&mut self, cursor: u32) {
        self.link = SubscriberLink::Left { cursor };
    }

    /// Writes as many of its next messages as fit.
    pub(super) fn write_messages<M: Memory>(
        &mut self,
        versions: (u32, u32),
        source: StreamSource<M>,
        out: &mut Writer,
    ) {
        if self.write_news(versions, &source, out).is_ok() && !self.is_diverged() {
            while let Some(next) = self.position.advance(&source, &mut self.answered, out) {
                self.position = next;
            }
        }
    }

    /// Writes what must come before any more of the log.
    fn write_news<M: Memory>(
        &mut self,
        (store_id, schema_version): (u32, u32),
        source: &StreamSource<M>,
        out: &mut Writer,
    ) -> Result<(), Full> {
        let Author { writer, user: Some(ref user), role } = self.author else { return Ok(()) };
        match self.link {
            SubscriberLink::Owed(Greeting::Welcome { is_continued }) => {
                let (room, user, applied) =
                    (source.room, user.clone(), source.run.progress.decided);
                messages::write(
                    out,
                    &StoreResponse::Welcome {
                        room,
                        store_id,
                        is_continued,
                        writer,
                        user,
                        role,
                        applied,
                    },
                )?;
            }
            SubscriberLink::Owed(Greeting::Diverged) => {
                messages::write(out, &StoreResponse::Diverged)?;
                self.link = SubscriberLink::Diverged;
                return Ok(());
            }
            SubscriberLink::Welcomed { store_id: told } if told != store_id => {
                messages::write(out, &StoreResponse::Renamed { store_id })?;
            }
            SubscriberLink::Welcomed { .. } => {}
            SubscriberLink::Diverged | SubscriberLink::Left { .. } => return Ok(()),
        }
        self.link = SubscriberLink::Welcomed { store_id };
        if self.schema_version != schema_version {
            messages::write_with(out, &StoreResponse::Schema, |out| {
                source.committed.write_schema(out)
            })?;
            self.schema_version = schema_version;
        }
        Ok(())
    }
}

/// Which place a user gets, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum PlaceChoice {
    Own,
    Unused,
    Reclaimed { left_at: u32 },
}

pub(super) struct Subscribers<M: Memory> {
    /// The unused places are the last ones.
    all: M::Table<Option<Subscriber>>,
    /// A row for each, with a byte for each slot: which realtime fields it lacks.
    dirty: M::Table<u8>,
    slots: usize,
    /// A new connection's packets rank above this, whoever had its writer's id before.
    highest_rank: u32,
}

impl<M: Memory> Subscribers<M> {
    pub(super) fn new(memory: &mut M, count: usize, slots: usize) -> Result<Self, OutOfMemory> {
        let (all, dirty) = (memory.table(count, || None)?, memory.bytes(count * slots)?);
        Ok(Self { all, dirty, slots, highest_rank: 0 })
    }

    pub(super) fn get(&self, SubscriberId(id): SubscriberId) -> Result<&Subscriber, Broken> {
        invariant!(self.all.get(usize::from(id)).and_then(Option::as_ref), "an id stays valid")
    }

    pub(super) fn get_mut(
        &mut self,
        SubscriberId(id): SubscriberId,
    ) -> Result<&mut Subscriber, Broken> {
        invariant!(self.all.get_mut(usize::from(id)).and_then(Option::as_mut), "an id stays valid")
    }

    pub(super) fn connected(&self) -> impl Iterator<Item = &Subscriber> {
        let all = self.all.iter().map_while(Option::as_ref);
        all.filter(|it| !matches!(it.link, SubscriberLink::Left { .. }))
    }

    fn iter_mut(&mut self) -> impl Iterator<Item = &mut Subscriber> {
        self.all.iter_mut().map_while(Option::as_mut)
    }

    /// Has all of them load the store from nothing.
    pub(super) fn start_over(&mut self) {
        self.iter_mut().for_each(|it| it.position = StreamPosition::Behind { since: 0 });
    }

    /// Has those whom the log would give a wrong idea of their own commits catch up instead.
    pub(super) fn take_off_log(&mut self, test: impl Fn(&Subscriber) -> bool) {
        for subscriber in self.iter_mut().filter(|it| test(it)) {
            subscriber.logged_since = None;
            if let StreamPosition::Log { cursor, .. } = subscriber.position {
                subscriber.position = StreamPosition::Behind { since: cursor };
            }
        }
    }

    /// The author of a packet that has arrived, and its place in the order.
    pub(super) fn rank(&mut self, id: SubscriberId, packet: u32) -> Result<(Author, u32), Broken> {
        let subscriber = self.get_mut(id)?;
        let (author, rank) = (subscriber.author.clone(), subscriber.packets.rank(packet));
        self.highest_rank = self.highest_rank.max(rank);
        Ok((author, rank))
    }

    /// A subscriber's sender of realtime values, with its dirty fields.
    pub(super) fn realtime(
        &mut self,
        SubscriberId(id): SubscriberId,
    ) -> Option<(&mut RealtimeSender, &mut [u8])> {
        let sender = &mut self.all.get_mut(usize::from(id))?.as_mut()?.realtime;
        Some((sender, row_mut(&mut self.dirty, self.slots, id.into())))
    }

    /// Notes that a subscriber lacks these realtime fields of a slot.
    pub(super) fn mark(&mut self, id: SubscriberId, slot: u32, fields: u8) {
        if let Some((sender, dirty)) = self.realtime(id) {
            sender.mark(dirty, slot, fields);
        }
    }

    pub(super) fn mark_for_all(&mut self, slot: u32, fields: u8) {
        for (id, subscriber) in self.all.iter_mut().map_while(Option::as_mut).enumerate() {
            subscriber.realtime.mark(row_mut(&mut self.dirty, self.slots, id), slot, fields);
        }
    }

    /// Nothing if every place is in use. `is_as_left` is the ledger's word on the run, `latest` the
    /// room's cursor, and `cursor` the client's.
    pub(super) fn connect(
        &mut self,
        (author, greeting): (Author, Greeting),
        (run, is_as_left): (u16, bool),
        hello: &StoreHello,
        (latest, cursor): (u32, u32),
    ) -> Option<(SubscriberId, &mut Subscriber)> {
        let choices = (0..).zip(self.all.iter()).filter_map(|(id, place)| match place {
            None => Some((PlaceChoice::Unused, id)),
            Some(Subscriber { link: SubscriberLink::Left { cursor }, author: old, .. }) => {
                let is_own = old.writer == author.writer;
                Some((
                    if is_own {
                        PlaceChoice::Own
                    } else {
                        PlaceChoice::Reclaimed { left_at: *cursor }
                    },
                    id,
                ))
            }
            Some(_) => None,
        });
        let (choice, id): (_, u16) = choices.min()?;
        let place = self.all.get_mut(usize::from(id))?;
        let old =
            place.as_ref().filter(|old| choice == PlaceChoice::Own && old.run == run && is_as_left);
        if old.is_none() || !hello.is_whole {
            let lacking = if cursor > 0 { u8::MAX } else { 0 };
            row_mut(&mut self.dirty, self.slots, id.into()).fill(lacking);
        }
        let subscriber = Subscriber {
            author,
            run,
            is_saved: hello.is_saved,
            answered: hello.answered,
            schema_version: 0,
            position: StreamPosition::Behind { since: cursor },
            realtime: RealtimeSender::new(),
            packets: PacketOrder::after(self.highest_rank),
            logged_since: old.and_then(|old| old.logged_since).or(Some((latest, hello.sent))),
            link: SubscriberLink::Owed(greeting),
        };
        Some((SubscriberId(id), place.insert(subscriber)))
    }
}
