//! The three kinds of thing that a client can be a client of, and what it builds for each.

use core::convert::Infallible;
use core::marker::PhantomData;

use super::config::ClientConfig;
use super::frames::FrameClient;
use super::modes::ClientMode;
use super::modes::frame_sync::FrameSyncMode;
use super::modes::state_sync::StateSyncMode;
use crate::game::{GameSpec, Rollback};
use crate::memory::{Memory, OutOfMemory};
use crate::replication::{StateSync, World};
use crate::schema::{Schema, SchemaRef};

/// What a [`Client`](crate::Client) can keep in sync. It is implemented for these, and for nothing
/// else:
///
/// | Type | The client has |
/// |---|---|
/// | A [`Game`](crate::Game), a [`Simulation`](crate::Simulation) or any other [`Rollback`] | The game's [`state`](crate::Client::state), which it steps itself |
/// | [`StateSync<W>`] | A [`view`](crate::Client::view) of a [`World`] that runs elsewhere |
/// | [`StoreOnly<A>`], or a `DynamicApp` | Only the [`store`](crate::Client::store) |
#[expect(private_bounds, reason = "the modes are the library's own")]
pub trait Syncable: GameSpec + SelectsMode {}

impl<S: SelectsMode> Syncable for S {}

/// The choice is made by type, so that a client has neither the tables nor the code of another mode.
pub(super) trait SelectsMode: GameSpec {
    type Mode<M: Memory>: ClientMode<Self, M>;
    /// A frame client in that mode, or nothing.
    type Frames<M: Memory>;

    /// The choices that hold for this mode, given the game's.
    fn adapt(config: ClientConfig) -> ClientConfig {
        config
    }

    fn build<M: Memory>(
        memory: &mut M,
        config: &ClientConfig,
        assets: Self::Assets,
    ) -> Result<Self::Frames<M>, OutOfMemory>;

    fn assets<M: Memory>(frames: &Self::Frames<M>) -> &Self::Assets;

    fn frames<M: Memory>(frames: &Self::Frames<M>) -> Option<&FramesOf<Self, M>>;

    fn frames_mut<M: Memory>(frames: &mut Self::Frames<M>) -> Option<&mut FramesOf<Self, M>>;
}

pub(super) type FramesOf<S, M> = FrameClient<S, <S as SelectsMode>::Mode<M>, M>;

impl<S: Rollback> SelectsMode for S {
    type Mode<M: Memory> = FrameSyncMode<S, M>;
    type Frames<M: Memory> = FramesOf<S, M>;

    #[inline]
    fn build<M: Memory>(
        memory: &mut M,
        config: &ClientConfig,
        assets: S::Assets,
    ) -> Result<Self::Frames<M>, OutOfMemory> {
        let mode = FrameSyncMode::new(memory, config, assets)?;
        FrameClient::new(memory, config, mode)
    }

    fn assets<M: Memory>(frames: &Self::Frames<M>) -> &S::Assets {
        frames.mode.engine.assets()
    }

    fn frames<M: Memory>(frames: &Self::Frames<M>) -> Option<&FramesOf<S, M>> {
        Some(frames)
    }

    fn frames_mut<M: Memory>(frames: &mut Self::Frames<M>) -> Option<&mut FramesOf<S, M>> {
        Some(frames)
    }
}

impl<W: World> SelectsMode for StateSync<W> {
    type Mode<M: Memory> = StateSyncMode<W, M>;
    type Frames<M: Memory> = FramesOf<Self, M>;

    fn adapt(config: ClientConfig) -> ClientConfig {
        config.for_state_sync()
    }

    fn build<M: Memory>(
        memory: &mut M,
        config: &ClientConfig,
        assets: W::Assets,
    ) -> Result<Self::Frames<M>, OutOfMemory> {
        let mode = StateSyncMode::new(memory, config, assets)?;
        FrameClient::new(memory, config, mode)
    }

    fn assets<M: Memory>(frames: &Self::Frames<M>) -> &W::Assets {
        &frames.mode.assets
    }

    fn frames<M: Memory>(frames: &Self::Frames<M>) -> Option<&FramesOf<Self, M>> {
        Some(frames)
    }

    fn frames_mut<M: Memory>(frames: &mut Self::Frames<M>) -> Option<&mut FramesOf<Self, M>> {
        Some(frames)
    }
}

/// An app that shares a [`Store`](crate::Store) and plays no matches. Its client is one of
/// [`StoreOnly`].
///
/// ```
/// use fdsync_core::{Schema, StoreApp, schema};
///
/// schema! {
///     const SCHEMA;
///     struct Task { IS_DONE: bool }
/// }
///
/// struct Tasks;
///
/// impl StoreApp for Tasks {
///     const NAME: &'static str = "tasks 1";
///     const SCHEMA: Schema = SCHEMA;
/// }
/// ```
pub trait StoreApp: 'static {
    /// As [`Simulation::NAME`](crate::Simulation::NAME).
    const NAME: &'static str;

    /// The objects that it keeps.
    const SCHEMA: Schema;
}

/// Makes a [`StoreApp`] something to be a client of: `Client<StoreOnly<A>>`.
///
/// That has the lobby's list of players and the store. It takes no memory for inputs, states or
/// snapshots, cannot ready up, and so stays in [`Status::Lobby`](crate::Status::Lobby).
pub struct StoreOnly<A>(PhantomData<fn() -> A>);

impl<A> Clone for StoreOnly<A> {
    fn clone(&self) -> Self {
        Self(PhantomData)
    }
}

impl<A> PartialEq for StoreOnly<A> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<A: StoreApp> GameSpec for StoreOnly<A> {
    type Input = ();
    type Command = ();
    type Effect = ();
    type Assets = ();
    type Choice = ();
    type Outcome = ();

    fn name((): &()) -> &str {
        A::NAME
    }

    fn schema((): &()) -> SchemaRef<'_> {
        A::SCHEMA.into()
    }
}

impl<A: StoreApp> SelectsMode for StoreOnly<A> {
    type Mode<M: Memory> = Infallible;
    type Frames<M: Memory> = ();

    fn build<M: Memory>(_: &mut M, _: &ClientConfig, (): ()) -> Result<(), OutOfMemory> {
        Ok(())
    }

    fn assets<M: Memory>((): &()) -> &() {
        &()
    }

    fn frames<M: Memory>((): &()) -> Option<&FramesOf<Self, M>> {
        None
    }

    fn frames_mut<M: Memory>((): &mut ()) -> Option<&mut FramesOf<Self, M>> {
        None
    }
}
