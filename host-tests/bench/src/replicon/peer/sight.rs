//! FDSync's rule of sight, through replicon's visibility.

use bevy::prelude::*;
use bevy_replicon::prelude::*;
use bevy_replicon::server::server_tick::ServerTick;
use bevy_replicon::server::visibility::client_visibility::ClientVisibility;
use bevy_replicon::server::visibility::filters_mask::FilterBit;
use bevy_replicon::server::visibility::registry::FilterRegistry;
use bevy_replicon::shared::backend::connected_client::NetworkId;
use bevy_replicon::shared::replication::registry::ReplicationRegistry;
use fdsync_core::math::Fixed;
use fdsync_games::range::Thing;

use crate::replicon::recording::{PLAYERS, RADIUS};

/// From where an entity can be seen.
#[derive(Component, Clone, Copy)]
#[require(HiddenFrom)]
pub enum Presence {
    Everywhere,
    Near(Vec2),
    /// A target that is down keeps its entity, since a new one would have a longer id.
    Nowhere,
}

impl Presence {
    pub fn of(thing: &Thing) -> Self {
        let position = fdsync_core::Entity::position(thing);
        match thing {
            Thing::Board(_) => Self::Everywhere,
            _ => Self::Near(Vec2::new(float(position.x), float(position.y))),
        }
    }
}

/// A bit for each seat, so that replicon is told only of changes.
#[derive(Component, Default)]
struct HiddenFrom(u32);

#[derive(Resource)]
pub struct Sight {
    /// By seat.
    pub centres: [Vec2; PLAYERS],
    bit: FilterBit,
}

fn float(value: Fixed) -> f32 {
    value.to_bits() as f32 / Fixed::from_int(1).to_bits() as f32
}

pub fn register(app: &mut App) {
    let bit = app.world_mut().resource_scope(|world, mut filters: Mut<FilterRegistry>| {
        world.resource_scope(|world, mut rules: Mut<ReplicationRegistry>| {
            filters.register_scope::<Entity>(world, &mut rules, ScopeLifetime::WhileVisible)
        })
    });
    app.insert_resource(Sight { centres: [Vec2::ZERO; PLAYERS], bit });
    let review = review.run_if(resource_changed::<ServerTick>).before(ServerSystems::Send);
    app.add_systems(PostUpdate, review);
}

fn review(
    sight: Res<Sight>,
    mut clients: Query<(&NetworkId, &mut ClientVisibility)>,
    mut entities: Query<(Entity, &Presence, &mut HiddenFrom)>,
) {
    let [entering, leaving] = [1.0, 9.0 / 8.0].map(|radii| (float(RADIUS) * radii).powi(2));
    for (seat, mut visibility) in &mut clients {
        let (centre, mask) = (sight.centres[seat.get() as usize], 1 << seat.get());
        entities.iter_mut().for_each(|(entity, presence, mut hidden)| {
            let was_seen = hidden.0 & mask == 0;
            let is_seen = match presence {
                Presence::Everywhere => true,
                Presence::Near(place) => {
                    place.distance_squared(centre) <= if was_seen { leaving } else { entering }
                }
                Presence::Nowhere => false,
            };
            if is_seen != was_seen {
                hidden.0 ^= mask;
                visibility.set(entity, sight.bit, is_seen);
            }
        });
    }
}
