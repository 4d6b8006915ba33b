//! A room's entities and one client's view of them, joined with no link between them.

mod deltas;
mod interest;
mod view;

use serde::{Deserialize, Serialize};

use super::{
    Entity, EntityId, Interest, InterestSets, Prediction, Publisher, ServerEntities, Sight, View,
    ViewConfig, ViewEvent, ViewState,
};
use crate::inputs::timeline::Position;
use crate::math::{Fixed, Vec3};
use crate::wire::entity::{self, EntityDelta};
use crate::wire::{Reader, Writer};
use crate::{FrameId, Heap, Pacing, RoomSettings, millis};

/// The frames from one update to the next.
const INTERVAL: u32 = 4;

/// A place on a line, in a fixed number of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Bead([u8; 4]);

impl Bead {
    fn at(x: Fixed) -> Self {
        Self(x.to_bits().to_le_bytes())
    }

    fn x(&self) -> Fixed {
        Fixed::from_bits(i32::from_le_bytes(self.0))
    }
}

impl Entity for Bead {
    fn position(&self) -> Vec3 {
        Vec3::new(self.x(), Fixed::ZERO, Fixed::ZERO)
    }

    fn blend(&self, next: &Self, t: Fixed) -> Self {
        Self::at(self.x() + (next.x() - self.x()) * t)
    }
}

fn bead(x: i32) -> Bead {
    Bead::at(Fixed::from_int(x))
}

/// A part of an update on its way.
struct UpdatePacket {
    update: FrameId,
    bytes: Vec<u8>,
    tracks: Vec<u32>,
}

impl UpdatePacket {
    fn deltas(&self) -> Vec<EntityDelta<'_>> {
        let mut reader = Reader::new(&self.bytes);
        core::iter::from_fn(|| entity::read(&mut reader)).map(|(.., delta)| delta).collect()
    }
}

/// The member has six tracks, of which two are kept for its own entity.
struct WorldPair {
    entities: ServerEntities<Heap>,
    interest: InterestSets<Heap>,
    sight: Sight,
    hidden: Option<EntityId>,
    client: ViewState<Heap>,
    prediction: Prediction<Bead, Heap>,
}

impl WorldPair {
    fn new(sight: Sight) -> Self {
        let pacing = Pacing::StateSync { updates_per_sec: 15, max_visible: 6, max_entity: 8 };
        let settings = RoomSettings::new(1).with_rate(60).with_pacing(pacing);
        let config = ViewConfig {
            percentile: 95,
            max_extrapolation: millis(100),
            smoothing: millis(100),
            snap_distance: Fixed::from_int(50),
        };
        let mut client = ViewState::new(&mut Heap, settings.updates().unwrap(), config).unwrap();
        client.clear(&settings);
        let mut entities = ServerEntities::new(&mut Heap, 16, 16, (8, 0)).unwrap();
        entities.clear(INTERVAL);
        let interest = InterestSets::new(&mut Heap, 1, 6, 16).unwrap();
        Self {
            entities,
            interest,
            sight,
            hidden: None,
            client,
            prediction: Prediction::new(&mut Heap, 6).unwrap(),
        }
    }

    /// Publishes the next update, of entities with these ids and places, and sends `most` of them.
    fn publish_some(&mut self, world: &[(u32, i32)], most: usize) -> UpdatePacket {
        let update = self.entities.last_update().unwrap_or_default() + INTERVAL;
        self.entities.begin_frame();
        let mut put = |id, position, write: &mut dyn FnMut(&mut Writer) -> _| {
            self.entities.put(update, (id, position), write).unwrap();
        };
        let mut publisher = Publisher::new(&mut put, true);
        world.iter().for_each(|&(id, x)| publisher.add(EntityId(id), &bead(x)));
        self.entities.close_update(update, self.sight.radius);
        self.interest.review(0, &self.entities, (self.sight, 100), |id| {
            match Some(id) == self.hidden {
                true => Interest::Hidden,
                false => Interest::Seen { importance: 1 },
            }
        });
        self.send(most)
    }

    fn send(&mut self, most: usize) -> UpdatePacket {
        let (mut buffer, mut tracks) = ([0; 200], Vec::new());
        let mut out = Writer::new(&mut buffer);
        self.interest.write(0, &self.entities, &mut out, most, |it| tracks.push(it)).unwrap();
        let update = self.entities.last_update().unwrap();
        UpdatePacket { update, bytes: out.written().to_vec(), tracks }
    }

    fn publish(&mut self, world: &[(u32, i32)]) -> UpdatePacket {
        self.publish_some(world, usize::MAX)
    }

    /// The client takes it at the moment of its update, and the room has its acknowledgement.
    fn deliver(&mut self, packet: &UpdatePacket) {
        let clock = Some(Position::of(packet.update));
        assert_eq!(self.client.handle_update(packet.update, &packet.bytes, clock), Ok(()));
        packet.tracks.iter().for_each(|&track| self.interest.acknowledge(0, track, packet.update));
    }

    fn step(&mut self, world: &[(u32, i32)]) -> UpdatePacket {
        let packet = self.publish(world);
        self.deliver(&packet);
        packet
    }

    /// The client's newest state of each entity in sight, by id.
    fn seen(&mut self) -> Vec<(u32, i32)> {
        let view = View::<Bead, _>::at_rest(&mut self.client);
        let newest = view.newest().map(|(id, bead, _)| (id.0, bead.x().to_bits() >> 16));
        let mut seen: Vec<_> = newest.collect();
        seen.sort_unstable();
        seen
    }
}

fn around_zero(radius: i32) -> Sight {
    Sight::from_point(Vec3::ZERO, Fixed::from_int(radius))
}
