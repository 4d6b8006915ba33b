//! A C game as a `Simulation`.
//!
//! The game has one world, and the core has many states. A state here is what `save` wrote, and
//! the world is loaded only when it holds another state than the one that is wanted.

use std::ffi::{c_char, c_void};
use std::sync::{Arc, Mutex, OnceLock};

use fdsync_smol::{Frame, Input, Schema, Setup, Simulation};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::boundary::{array, enter, text, value};
use crate::frame::FdsyncFrame;
use crate::result::FdsyncResult::*;
use crate::result::{Failure, Fallible};
use crate::schema::{FdsyncField, Fields};

/// Names the layout of this header's structs.
pub const FDSYNC_VERSION: u32 = 1;

/// A game. It is copied when a session begins.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FdsyncGame {
    /// Set it to FDSYNC_VERSION.
    pub version: u32,
    /// Its name and version. A room refuses a client with another.
    pub name: *const c_char,
    /// A hash of the maps and tables that the rules depend on, or 0. Likewise.
    pub assets_hash: u64,
    /// The caller's, and passed to the functions below. It must outlive the session, and no other
    /// session may have it. Only these functions may change what `save` writes. It may be NULL.
    pub world: *mut c_void,
    /// Makes the world that of frame 0, whatever it held. `frame` is valid for the call.
    pub start: Option<unsafe extern "C" fn(world: *mut c_void, frame: *mut FdsyncFrame)>,
    /// Advances the world by one frame, depending on nothing but the two. Likewise.
    pub step: Option<unsafe extern "C" fn(world: *mut c_void, frame: *mut FdsyncFrame)>,
    /// Returns the size of the world's state, and writes it if that is at most `size`. Otherwise it
    /// is called again with more. The bytes are hashed, so they hold no padding and no pointer.
    pub save:
        Option<unsafe extern "C" fn(world: *mut c_void, buffer: *mut c_void, size: usize) -> usize>,
    /// Replaces the world with what `save` wrote, perhaps on another player's machine: check it,
    /// and return false to refuse it, which ends the session. `data` is valid for the call.
    pub load:
        Option<unsafe extern "C" fn(world: *mut c_void, data: *const c_void, len: usize) -> bool>,
    /// The fields of the store.
    pub fields: *const FdsyncField,
    /// How many there are; 0 for no store.
    pub field_count: usize,
}

/// The assets of a [`State`].
pub(crate) struct Game {
    fingerprint: u64,
    world: *mut c_void,
    start: unsafe extern "C" fn(*mut c_void, *mut FdsyncFrame),
    step: unsafe extern "C" fn(*mut c_void, *mut FdsyncFrame),
    save: unsafe extern "C" fn(*mut c_void, *mut c_void, usize) -> usize,
    load: unsafe extern "C" fn(*mut c_void, *const c_void, usize) -> bool,
    max_snapshot: usize,
    held: Mutex<Held>,
    failure: OnceLock<Failure>,
    pub(crate) fields: Fields,
}

// SAFETY: `world` is only passed to the game's functions, under the session's lock. The session's
// background thread never steps.
unsafe impl Send for Game {}
unsafe impl Sync for Game {}

#[derive(Default)]
struct Held {
    /// What the world last saved or loaded.
    state: Option<Bytes>,
    buffer: Vec<u8>,
}

impl Game {
    pub(crate) unsafe fn new(game: *const FdsyncGame, max_snapshot: u32) -> Fallible<Arc<Self>> {
        // First and alone, since another version's struct may be shorter.
        let version = *unsafe { value(game.cast::<u32>(), "game") }?;
        if version != FDSYNC_VERSION {
            let cause = format!("the game's `version` is {version}, and must be FDSYNC_VERSION");
            return Err(FdsyncErrorArgument.because(cause));
        }
        let game = unsafe { *game };
        let (Some(start), Some(step), Some(save), Some(load)) =
            (game.start, game.step, game.save, game.load)
        else {
            return Err(FdsyncErrorArgument.because("a game needs start, step, save and load"));
        };
        let name = unsafe { text(game.name, "name") }?;
        Ok(Arc::new(Self {
            fingerprint: xxhash_rust::xxh3::xxh3_64_with_seed(name.as_bytes(), game.assets_hash),
            world: game.world,
            start,
            step,
            save,
            load,
            max_snapshot: max_snapshot as usize,
            held: Mutex::default(),
            failure: OnceLock::new(),
            fields: unsafe { Fields::new(array(game.fields, game.field_count, "fields")?) }?,
        }))
    }

    /// Leaves the world at `state`, for drawing. Fails if the game has ever failed.
    pub(crate) fn show(&self, state: Option<&State>) -> Fallible {
        if let Some(State(Some(bytes))) = state {
            self.attempt(|held| self.load(held, bytes));
        }
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// After one failure the game is not called again.
    fn attempt<T>(&self, act: impl FnOnce(&mut Held) -> Fallible<T>) -> Option<T> {
        if self.failure.get().is_some() {
            return None;
        }
        let result = enter(&self.held).and_then(|mut held| act(&mut held));
        result.map_err(|failure| self.failure.set(failure)).ok()
    }

    fn load(&self, held: &mut Held, state: &Bytes) -> Fallible {
        if held.state.as_ref().is_some_and(|held| Arc::ptr_eq(&held.0, &state.0)) {
            return Ok(());
        }
        held.state = Some(state.clone());
        let len = state.0.len();
        if unsafe { (self.load)(self.world, state.0.as_ptr().cast(), len) } {
            return Ok(());
        }
        Err(FdsyncErrorLoad.because(format_args!("the game's `load` refused {len} bytes")))
    }

    fn save(&self, Held { state, buffer }: &mut Held) -> Fallible<Bytes> {
        let save = |buffer: &mut [u8]| unsafe {
            (self.save)(self.world, buffer.as_mut_ptr().cast(), buffer.len())
        };
        let mut len = save(buffer);
        if (buffer.len() + 1..=self.max_snapshot).contains(&len) {
            buffer.resize(len, 0);
            len = save(buffer);
        }
        let saved = buffer.get(..len).ok_or_else(|| {
            let max = self.max_snapshot;
            let cause =
                format!("`save` wants {len} bytes, and FDSYNC_CLIENT_MAX_SNAPSHOT is {max}");
            FdsyncErrorTooLarge.because(cause)
        })?;
        Ok(state.insert(saved.into()).clone())
    }
}

/// Shared, so that the core's many copies cost nothing and the world's can be told by identity.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Bytes(pub(crate) Arc<[u8]>);

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer).map(Self::from)
    }
}

/// Split by what happens to each part when an input is missing, so that C supplies no more
/// functions.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Controls {
    pub(crate) held: Bytes,
    pub(crate) taps: u32,
}

impl Input for Controls {
    fn predict(&self) -> Self {
        Self { held: self.held.clone(), taps: 0 }
    }

    fn merge(&mut self, newer: Self) {
        *self = Self { taps: self.taps | newer.taps, ..newer };
    }
}

/// Nothing once the game has failed. That does not serialize, so it is never hashed or recorded.
#[derive(Clone)]
pub(crate) struct State(pub(crate) Option<Bytes>);

impl Serialize for State {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.as_ref().ok_or_else(|| serde::ser::Error::custom("failed"))?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for State {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Bytes::deserialize(deserializer).map(Some).map(Self)
    }
}

impl Simulation for State {
    type Input = Controls;
    type Command = Bytes;
    type Effect = Bytes;
    type Assets = Arc<Game>;
    type Choice = Bytes;
    type Outcome = Bytes;

    const NAME: &'static str = "C game 1";

    fn schema(game: &Arc<Game>) -> Schema {
        // SAFETY: the session keeps the game until its client and its room are gone.
        unsafe { game.fields.schema() }
    }

    fn assets_hash(game: &Arc<Game>) -> u64 {
        game.fingerprint
    }

    fn start(setup: &Setup<'_, Self>, game: &Arc<Game>) -> Self {
        Self(game.attempt(|held| {
            FdsyncFrame::lend_start(setup, |frame| unsafe { (game.start)(game.world, frame) });
            game.save(held)
        }))
    }

    fn step(&mut self, frame: &mut Frame<'_, Self>, game: &Arc<Game>) {
        let Some(before) = &self.0 else { return };
        self.0 = game.attempt(|held| {
            game.load(held, before)?;
            FdsyncFrame::lend_step(frame, |frame| unsafe { (game.step)(game.world, frame) });
            game.save(held)
        });
    }
}
