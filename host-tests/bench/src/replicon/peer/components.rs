//! The range's entities as components.

use bevy::ecs::component::Mutable;
use bevy::prelude::{App, Component, DetectChangesMut, EntityRef, EntityWorldMut};
use bevy_replicon::prelude::AppRuleExt;
use fdsync_core::EntityId;
use fdsync_core::math::Quantized;
use fdsync_games::range::Thing;
use serde::{Deserialize, Serialize};

use crate::replicon::recording::recast;

/// replicon sends a changed component whole, and visits each component for each client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Fields that change together share a component, which takes the fewest bytes.
    Split,
    /// An entity is one component, which takes the least time.
    Whole,
}

#[derive(Component, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Place(Quantized<8>, Quantized<8>);

#[derive(Component, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Aim(u8);

#[derive(Component, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Timers {
    shield: u8,
    flash: u8,
}

#[derive(Component, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct LastShot {
    score: u16,
    number: u8,
    end: Place,
    victim: Option<EntityId>,
    points: u8,
    mark: Option<Place>,
    frames_rewound: u8,
}

#[derive(Component, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Target {
    is_dart: bool,
    burst: u8,
}

#[derive(Component, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Whole(Thing);

/// Encoded as the first two variants of [`Thing`]. The others hardly change in the recording.
#[derive(Serialize, Deserialize)]
enum Parts {
    Shooter(Place, Aim, Timers, LastShot),
    Target(Place, Target),
}

pub fn register(app: &mut App) {
    app.replicate::<Place>().replicate::<Aim>().replicate::<Timers>().replicate::<LastShot>();
    app.replicate::<Target>().replicate::<Whole>();
}

pub fn write(entity: &mut EntityWorldMut<'_>, thing: Thing, shape: Shape) {
    if shape == Shape::Whole || !matches!(thing, Thing::Shooter(_) | Thing::Target(_)) {
        return set(entity, Whole(thing));
    }
    match recast(&thing) {
        Parts::Shooter(place, aim, timers, last_shot) => {
            set(entity, place);
            set(entity, aim);
            set(entity, timers);
            set(entity, last_shot);
        }
        Parts::Target(place, target) => {
            set(entity, place);
            set(entity, target);
        }
    }
}

/// A value that stays is not marked as changed, so it is not sent.
fn set<C: Component<Mutability = Mutable> + PartialEq>(entity: &mut EntityWorldMut<'_>, value: C) {
    match entity.get_mut::<C>() {
        Some(mut old) => _ = old.set_if_neq(value),
        None => _ = entity.insert(value),
    }
}

/// None if a component is missing.
pub fn read(entity: EntityRef<'_>) -> Option<Thing> {
    if let Some(&Whole(thing)) = entity.get() {
        return Some(thing);
    }
    let place = *entity.get()?;
    Some(recast(&match entity.get() {
        Some(&target) => Parts::Target(place, target),
        None => Parts::Shooter(place, *entity.get()?, *entity.get()?, *entity.get()?),
    }))
}
