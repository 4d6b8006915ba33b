//! What a game with state sync implements.

use core::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::client::PredictedGroup;
use super::effect::WorldEffect;
use super::entity::Entity;
use super::saved::{SavedState, StateSaver};
use super::server::{Past, Publisher, Sight};
use crate::game::{Frame, GameSpec, Setup};
use crate::ids::{Name, Seat};
use crate::inputs::Input;
use crate::memory::Memory;
use crate::schema::{Schema, SchemaRef};
use crate::store::Store;
use crate::wire::entity::EntityId;
use crate::wire::value::shape::{Shape, ShapeDigest};

/// A game that only its [`Authority`](crate::Authority) simulates. Clients send it their inputs and
/// are sent the entities that they see.
///
/// It need not be deterministic, and is never cloned. One that [saves](Self::save) itself outlives
/// its process.
///
/// ```
/// use fdsync_core::math::{Fixed, Vec2, Vec3, fixed};
/// use fdsync_core::*;
///
/// #[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
/// struct Walker(Vec2);
///
/// impl Entity for Walker {
///     fn position(&self) -> Vec3 {
///         self.0.into()
///     }
///
///     fn blend(&self, next: &Self, t: Fixed) -> Self {
///         Self(self.0.lerp(next.0, t))
///     }
/// }
///
/// /// A walker for each seat.
/// struct Road([Walker; 8]);
///
/// impl World for Road {
///     type Input = i8;
///     type Command = ();
///     type Choice = ();
///     type Assets = ();
///     type Entity = Walker;
///
///     const NAME: &'static str = "road 1";
///
///     fn start(_: &Setup<StateSync<Self>>, (): &()) -> Self {
///         Self(Default::default())
///     }
///
///     fn step(&mut self, frame: &mut Frame<StateSync<Self>>, _: &Past<Walker>, (): &()) {
///         for (seat, pace) in frame.inputs() {
///             Self::control(&mut self.0[seat.index()], pace, &());
///         }
///     }
///
///     fn control(walker: &mut Walker, &pace: &i8, (): &()) {
///         walker.0.x += Fixed::from_int(pace.signum().into());
///     }
///
///     fn publish(&self, publisher: &mut Publisher<Walker>) {
///         (0..).zip(&self.0).for_each(|(id, walker)| publisher.add(EntityId(id), walker));
///     }
///
///     fn sight(&self, seat: Option<Seat>) -> Sight {
///         seat.map_or(Sight::EVERYTHING, |seat| Sight::of(EntityId(seat.0.into()), fixed!(300)))
///     }
/// }
/// ```
pub trait World: Sized + 'static {
    /// As [`Simulation::Input`](crate::Simulation::Input).
    type Input: Input;
    /// As [`Simulation::Command`](crate::Simulation::Command).
    type Command: Serialize + DeserializeOwned;
    /// As [`Simulation::Choice`](crate::Simulation::Choice).
    type Choice: Default + Serialize + DeserializeOwned;
    /// As [`Simulation::Assets`](crate::Simulation::Assets). Clients have them too, to predict with.
    type Assets;
    /// What clients see of one thing in the world.
    type Entity: Entity;

    /// As [`Simulation::NAME`](crate::Simulation::NAME).
    const NAME: &'static str;
    /// As [`Simulation::SCHEMA`](crate::Simulation::SCHEMA).
    const SCHEMA: Schema = Schema::EMPTY;
    /// Whether its server keeps a record for each user, across rooms: see
    /// [`load_user`](Self::load_user).
    const KEEPS_RECORDS: bool = false;

    /// As [`Simulation::assets_hash`](crate::Simulation::assets_hash).
    fn assets_hash(_assets: &Self::Assets) -> u64 {
        0
    }

    /// For a world that is made at run time, and has its name in its assets.
    fn name(_assets: &Self::Assets) -> &str {
        Self::NAME
    }

    /// Likewise, for one with a [`DynamicSchema`](crate::DynamicSchema).
    fn schema(_assets: &Self::Assets) -> SchemaRef<'_> {
        Self::SCHEMA.into()
    }

    /// Builds frame 0.
    fn start(setup: &Setup<'_, StateSync<Self>>, assets: &Self::Assets) -> Self;

    /// Advances one frame. It moves each player's entity with [`control`](Self::control), and
    /// judges shots by `past`.
    fn step(
        &mut self,
        frame: &mut Frame<'_, StateSync<Self>>,
        past: &Past<'_, Self::Entity>,
        assets: &Self::Assets,
    );

    /// Moves a player's entity by one frame's input. Their client runs it too, ahead of the server.
    fn control(entity: &mut Self::Entity, input: &Self::Input, assets: &Self::Assets);

    /// Advances a player's group by one frame on their client, ahead of the server: their own entity
    /// and those that [`predicts`](Self::predicts) names. By default it runs [`control`](Self::control).
    ///
    /// `frame` has the inputs and commands of this client alone, and other random numbers than the
    /// server's. It is run many times for each frame. An effect is told once, and confirmed if
    /// [`step`](Self::step) emits the same key.
    fn predict(
        group: &mut PredictedGroup<'_, Self::Entity>,
        frame: &mut Frame<'_, StateSync<Self>>,
        assets: &Self::Assets,
    ) {
        if let Some(((_, input), own)) = frame.inputs().next().zip(group.own_mut()) {
            Self::control(own, input, assets);
        }
    }

    /// Whether an entity in sight is in the group that a player [predicts](Self::predict), such as their
    /// bullets or the truck that they drive. Of those, 63 count.
    fn predicts(&self, _seat: Seat, _entity: EntityId) -> bool {
        false
    }

    /// How many times nearer than it is an entity counts, when more is in sight than fits.
    fn importance(&self, _seat: Option<Seat>, _entity: EntityId) -> u8 {
        1
    }

    /// Lists the entities after each frame. One that is left out has ceased to be.
    fn publish(&self, publisher: &mut Publisher<'_, Self::Entity>);

    /// What the player in a seat controls and how far they see; without a seat, a spectator.
    fn sight(&self, seat: Option<Seat>) -> Sight;

    /// Hides an entity that is within sight, as for teams or a fog of war.
    fn may_see(&self, _seat: Option<Seat>, _entity: EntityId) -> bool {
        true
    }

    /// Tells it its room's name, right after [`start`](Self::start) or [`restore`](Self::restore).
    fn enter_room(&mut self, _room: &Name, _assets: &Self::Assets) {}

    /// Tells it who has a seat: before the step in which they join, and after `start` or `restore`
    /// for those who are there.
    fn welcome(&mut self, _seat: Seat, _user: &Name) {}

    /// Gives it the record of a seat's user, if they have one: after the step in which they join, or
    /// a few later, and again after `restore`. It takes the place of all that the world has of theirs.
    ///
    /// Return false if it cannot be read. The user is then put out, and the record stays as it is.
    fn load_user(&mut self, _seat: Seat, _record: Option<SavedState<'_>>) -> bool {
        true
    }

    /// Writes the record of a user who was loaded: with each [`save`](Self::save), and before the step
    /// in which they leave. If nothing is written, the record stays.
    fn save_user(&self, _seat: Seat, _saver: &mut StateSaver<'_>) {}

    /// Writes all that [`restore`](Self::restore) needs. A room with a journal asks every 3 s, and
    /// whenever the match stands still. If nothing is written, the match ends with its process.
    fn save(&self, _saver: &mut StateSaver<'_>) {}

    /// Makes the world again in the process that takes its room over. The next frame is the one after
    /// it was saved. Without a world the room closes, and what is stored stays as it is.
    fn restore(_saved: SavedState<'_>, _assets: &Self::Assets) -> Option<Self> {
        None
    }

    /// Reads and writes the room's store, with the room's permissions, after each update and after
    /// the match's last frame.
    fn visit_store<M: Memory>(&mut self, _store: &mut Store<'_, M>) {}
}

/// Makes a [`World`] a game for a client: `Client<StateSync<W>>`.
///
/// It has no state. Inputs, commands, the lobby and reconnects are those of frame sync, and what
/// there is to draw is in [`Client::view`](crate::Client::view).
pub struct StateSync<W>(PhantomData<fn() -> W>);

impl<W> Clone for StateSync<W> {
    fn clone(&self) -> Self {
        Self(PhantomData)
    }
}

impl<W> PartialEq for StateSync<W> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<W: World> GameSpec for StateSync<W> {
    type Input = W::Input;
    type Command = W::Command;
    type Effect = WorldEffect;
    type Assets = W::Assets;
    type Choice = W::Choice;
    type Outcome = ();

    fn name(assets: &W::Assets) -> &str {
        W::name(assets)
    }

    fn assets_hash(assets: &W::Assets) -> u64 {
        W::assets_hash(assets)
    }

    fn schema(assets: &W::Assets) -> SchemaRef<'_> {
        W::schema(assets)
    }
}

impl<W: World> StateSync<W> {
    /// No hash would show that two builds read each other's values differently.
    pub(crate) fn shapes() -> ShapeDigest {
        ShapeDigest::of([
            Shape::of::<W::Entity>(),
            Shape::of::<W::Input>(),
            Shape::of::<W::Command>(),
            Shape::of::<W::Choice>(),
        ])
    }
}
