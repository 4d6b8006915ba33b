//! Joins the entities of state sync to the members' connections.

use super::config::RoomConfig;
use super::member::{Member, MemberId};
use crate::buffer::Buffer;
use crate::ids::{FrameId, Name};
use crate::inputs::entries::Roster;
use crate::link::flights::{Flights, ITEM_LEN};
use crate::link::{Link, Packet, Priority};
use crate::memory::{Memory, OutOfMemory, row_mut};
use crate::replication::{EntityId, InterestSets, ServerEntities, Sight};
use crate::settings::{MAX_REWIND, RoomSettings, Updates};
use crate::time::{Instant, Span};
use crate::violation::invariant;
use crate::wire::entity::{MAX_AGE, MAX_ENTITY};
use crate::wire::section::{Epoch, Section};
use crate::wire::value::shape::ShapeDigest;

/// For how many whole updates a member's acknowledgement can be awaited.
const UPDATES_IN_FLIGHT: usize = 8;
/// What a packet takes of the path besides its entities, about.
const PACKET_OVERHEAD: usize = 100;

/// Whether an [`Authority`](crate::Authority) runs the room.
#[derive(Clone, Copy)]
pub(super) enum Attendance {
    Unattended,
    /// With the shapes of its world's types, for clients to compare with their own.
    Attended(ShapeDigest),
}

pub(super) struct EntityService<M: Memory> {
    pub(super) attendance: Attendance,
    /// As its members' tokens have it.
    pub(super) room_name: Option<Name>,
    /// As the authority has published it.
    pub(super) world: ServerEntities<M>,
    interests: InterestSets<M>,
    flights: M::Table<Flights>,
    /// For each member, which tracks are on their way to it.
    sent: M::Table<u8>,
    sent_len: usize,
    beat: Span,
    /// The frame of the saved world that the room keeps, and who was in it.
    pub(super) checkpoint: Option<(FrameId, Roster)>,
    /// The last frame at which the world was asked for its state, and where it writes that.
    pub(super) saved_at: Option<FrameId>,
    pub(super) scratch: Buffer<M>,
}

impl<M: Memory> EntityService<M> {
    pub(super) fn new(
        memory: &mut M,
        settings: &RoomSettings,
        updates: Updates,
        config: &RoomConfig,
        members: usize,
    ) -> Result<Self, OutOfMemory> {
        let entities = config.max_entities as usize;
        let for_rewind = (MAX_REWIND.as_micros() / settings.beat().as_micros()) as usize + 1;
        let depth = for_rewind.max(MAX_AGE.into()) + 2;
        let sent_len = updates.max_visible * UPDATES_IN_FLIGHT * ITEM_LEN;
        Ok(Self {
            attendance: Attendance::Unattended,
            world: ServerEntities::new(memory, entities, depth, updates.max_entity)?,
            interests: InterestSets::new(memory, members, updates.max_visible, entities)?,
            flights: memory.table(members, Flights::default)?,
            sent: memory.bytes(members * sent_len)?,
            sent_len,
            beat: settings.beat(),
            room_name: None,
            checkpoint: None,
            saved_at: None,
            scratch: Buffer::new(memory, config.snapshot())?,
        })
    }

    pub(super) fn is_attended(&self) -> bool {
        matches!(self.attendance, Attendance::Attended(_))
    }

    pub(super) fn shapes(&self) -> Option<ShapeDigest> {
        if let Attendance::Attended(shapes) = self.attendance { Some(shapes) } else { None }
    }

    /// A member's stream starts afresh, and with it what it sees.
    pub(super) fn reset(&mut self, id: MemberId) {
        self.interests.reset(id.index());
        if let Ok(flights) = invariant!(self.flights.get_mut(id.index()), "each member has a row") {
            *flights = Flights::default();
        }
    }

    /// Whether it has yet to be worked out what a member is to be sent of the last update.
    pub(super) fn needs_review<A>(&self, id: MemberId, member: &Member<A>) -> bool {
        // Until it has heard of its stream, it would drop what its link acknowledges. One that has
        // finished answers with no frames.
        let has_heard = member.sync.stream().is_some_and(|stream| {
            stream.is_answered || (self.world.is_final() && !member.is_unaware_of_match())
        });
        has_heard && self.interests.reviewed(id.index()) != self.world.last_update()
    }

    pub(super) fn review(
        &mut self,
        id: MemberId,
        sight: Sight,
        may_see: impl Fn(EntityId) -> bool,
    ) {
        self.interests.review(id.index(), &self.world, sight, may_see);
    }

    /// Whether the world has had its last update, and a member has all that it sees of that.
    pub(super) fn has_delivered<A>(&self, id: MemberId, member: &Member<A>) -> bool {
        self.world.is_final()
            && (member.sync.stream().is_none()
                || self.interests.has_delivered(id.index(), &self.world))
    }

    pub(super) fn resolve_flights(&mut self, now: Instant, id: MemberId, link: &Link) {
        let Some((flights, newest)) =
            self.flights.get_mut(id.index()).zip(self.world.last_update())
        else {
            return;
        };
        let interval = self.world.history().interval();
        let sent = row_mut(&mut self.sent, self.sent_len, id.index());
        flights.resolve(now, link, sent, |track, update, has_arrived| {
            let age = ((newest.0 / interval) as u8).wrapping_sub(update);
            if has_arrived {
                self.interests.acknowledge(id.index(), track, newest - u32::from(age) * interval);
            }
        });
    }

    /// When a member needs a packet for the rest of an update. On a narrow path it gets no such
    /// packets, since they would take what the next update's most urgent entities need, unless
    /// there is no next or an entity may need a packet to itself.
    pub(super) fn due(&self, id: MemberId, link: &Link) -> Option<Instant> {
        let due = self.may_write_at(id, link)?;
        let is_worth_it = self.portion(link) >= link.max_datagram()
            || link.max_datagram() < MAX_ENTITY + PACKET_OVERHEAD
            || self.world.is_final();
        is_worth_it.then_some(due)
    }

    /// Entities are what a player sees, so they leave room only for inputs and notices.
    fn may_write_at(&self, id: MemberId, link: &Link) -> Option<Instant> {
        let has_space = self.flights.get(id.index())?.space(self.sent_len) > 0;
        (has_space && self.interests.has_unsent(id.index()) && !link.size.is_too_narrow())
            .then(|| link.spare_at(Priority::Control))
    }

    /// What the path carries in the time of one update.
    fn portion(&self, link: &Link) -> usize {
        let bytes = ((self.beat * link.send_rate()).as_micros() / 1_000_000) as usize;
        bytes.saturating_sub(PACKET_OVERHEAD).max(MAX_ENTITY + 16)
    }

    /// `patience` is how long the packet's acknowledgement may take.
    pub(super) fn write(
        &mut self,
        now: Instant,
        (id, epoch): (MemberId, Epoch),
        packet: &mut Packet,
        patience: Span,
    ) {
        if self.world.is_final() {
            self.interests.requeue(id.index());
        }
        if self.may_write_at(id, packet.link).is_none_or(|due| now < due) {
            return;
        }
        let (portion, is_alone) = (self.portion(packet.link), packet.is_empty());
        let Some((flights, FrameId(frame))) =
            self.flights.get_mut(id.index()).zip(self.world.last_update())
        else {
            return;
        };
        let update = frame / self.world.history().interval();
        let (sent, start) = (row_mut(&mut self.sent, self.sent_len, id.index()), packet.out.len());
        let (most, mut is_stuck) = (flights.space(sent.len()), false);
        let written = packet.section(&Section::Entities { epoch, update }).and_then(|()| {
            packet.out.with_length(|out| {
                let note = |track| flights.push(sent, track, update as u8);
                is_stuck = out.within(portion, |out| {
                    self.interests.write(id.index(), &self.world, out, most, note).is_err()
                        && out.len() == 0
                });
                Ok(())
            })
        });
        if is_stuck
            && is_alone
            && let Some(len) = self.interests.next_len(id.index(), &self.world)
            && !packet.ask_for_more_space(len)
        {
            packet.link.size.give_up();
        }
        // Soon enough that the byte which tells its update is not used again.
        flights.seal(packet.link, now + patience.min(MAX_REWIND * 4));
        if written.is_err() {
            packet.out.truncate(start);
        }
    }
}
