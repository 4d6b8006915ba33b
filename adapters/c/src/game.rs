//! A C game: its description, and the calls of its functions.

use std::ffi::{c_char, c_void};
use std::sync::{Arc, Mutex};

use fdsync_smol::{Frame, GameError, GameSpec, SchemaRef, Setup};

use crate::boundary::{array, enter, in_world, text, value};
use crate::factory::{Factory, MadeWorld};
use crate::frame::{FdsyncFrame, FrameEntities, Playable, lend_start, lend_step};
use crate::result::FdsyncResult::*;
use crate::result::{Failure, Fallible, Health};
use crate::schema::{FdsyncField, NamedSchema};
use crate::values::{Bytes, Controls, saved};

/// Names the layout of FdsyncGame, and of the structs that have no `size`.
pub const FDSYNC_VERSION: u32 = 1;

/// A game of frame sync, which every player simulates. It is copied when a session begins.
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

/// A game's functions and one world of it. It is the assets of a [`CWorld`].
pub(crate) struct CGame {
    rules: Arc<GameRules>,
    world: WorldSource,
    held: Mutex<WorldBytes>,
    pub(crate) health: Arc<Health>,
}

pub(crate) struct GameRules {
    pub(crate) name: String,
    fingerprint: u64,
    start: unsafe extern "C" fn(*mut c_void, *mut FdsyncFrame),
    step: unsafe extern "C" fn(*mut c_void, *mut FdsyncFrame),
    save: unsafe extern "C" fn(*mut c_void, *mut c_void, usize) -> usize,
    load: unsafe extern "C" fn(*mut c_void, *const c_void, usize) -> bool,
    max_snapshot: usize,
    pub(crate) fields: Arc<NamedSchema>,
}

enum WorldSource {
    /// A session's.
    Lent(*mut c_void),
    /// It has none, and only makes instances: for a referee or the checker.
    Factory(Arc<Factory>),
    Made(MadeWorld),
}

// SAFETY: the world is only passed to the game's functions, under the lock of `held`. A session's
// background thread never calls them.
unsafe impl Send for CGame {}
unsafe impl Sync for CGame {}

#[derive(Default)]
struct WorldBytes {
    /// What the world last saved or loaded, unless it has changed since.
    state: Option<Bytes>,
    buffer: Vec<u8>,
}

impl CGame {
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
        let fields = unsafe { NamedSchema::new(array(game.fields, game.field_count, "fields")?) }?;
        let rules = GameRules {
            name: name.into(),
            fingerprint: xxhash_rust::xxh3::xxh3_64_with_seed(name.as_bytes(), game.assets_hash),
            start,
            step,
            save,
            load,
            max_snapshot: max_snapshot as usize,
            fields,
        };
        Ok(Self::of(Arc::new(rules), WorldSource::Lent(game.world)))
    }

    fn of(rules: Arc<GameRules>, world: WorldSource) -> Arc<Self> {
        Arc::new(Self { rules, world, held: Mutex::default(), health: Arc::default() })
    }

    pub(crate) fn rules(&self) -> &GameRules {
        &self.rules
    }

    pub(crate) fn world(&self) -> *mut c_void {
        self.call(|world| world)
    }

    /// The same game, of which each instance has a world of its own.
    pub(crate) fn with_factory(&self, factory: Arc<Factory>) -> Arc<Self> {
        Self::of(Arc::clone(&self.rules), WorldSource::Factory(factory))
    }

    /// One that has a world.
    pub(crate) fn instance(self: &Arc<Self>) -> Result<Arc<Self>, GameError> {
        let WorldSource::Factory(factory) = &self.world else { return Ok(Arc::clone(self)) };
        let world = self.health.check().and_then(|()| factory.make());
        let world = world.map_err(|failure| self.fail(failure))?;
        Ok(Self::of(Arc::clone(&self.rules), WorldSource::Made(world)))
    }

    /// The world's state, which costs nothing if it has been saved already.
    pub(crate) fn state(&self) -> Result<Bytes, GameError> {
        self.attempt(|held| held.state.clone().map_or_else(|| self.save(held), Ok))
    }

    pub(crate) fn start<S: Playable>(&self, setup: &Setup<'_, S>) -> Result<(), GameError> {
        self.change(|| {
            lend_start(setup, |frame| {
                self.call(|world| unsafe { (self.rules.start)(world, frame) })
            })
        })
    }

    pub(crate) fn step<S: Playable>(&self, frame: &mut Frame<'_, S>) -> Result<(), GameError> {
        self.change(|| {
            lend_step(frame, FrameEntities::None, |frame| {
                self.call(|world| unsafe { (self.rules.step)(world, frame) });
            })
        })
    }

    /// Costs nothing if the world has that state already.
    pub(crate) fn restore(&self, state: &Bytes) -> Result<(), GameError> {
        self.attempt(|held| self.load(held, state))
    }

    fn call<R>(&self, function: impl FnOnce(*mut c_void) -> R) -> R {
        match &self.world {
            WorldSource::Lent(world) => function(*world),
            WorldSource::Made(world) => in_world(|| function(world.pointer)),
            WorldSource::Factory(_) => unreachable!("only its instances are played"),
        }
    }

    fn fail(&self, failure: Failure) -> GameError {
        self.health.note(failure);
        GameError
    }

    fn attempt<T>(&self, act: impl FnOnce(&mut WorldBytes) -> Fallible<T>) -> Result<T, GameError> {
        let result = self.health.check().and_then(|()| act(&mut *enter(&self.held)?));
        result.map_err(|failure| self.fail(failure))
    }

    fn change(&self, change: impl FnOnce() -> Fallible) -> Result<(), GameError> {
        self.attempt(|held| {
            held.state = None;
            change()
        })
    }

    fn load(&self, held: &mut WorldBytes, state: &Bytes) -> Fallible {
        if held.state.as_ref().is_some_and(|held| Arc::ptr_eq(&held.0, &state.0)) {
            return Ok(());
        }
        held.state = Some(state.clone());
        let (data, len) = (state.0.as_ptr().cast(), state.0.len());
        if self.call(|world| unsafe { (self.rules.load)(world, data, len) }) {
            return Ok(());
        }
        Err(FdsyncErrorLoad.because(format_args!("the game's `load` refused {len} bytes")))
    }

    fn save(&self, WorldBytes { state, buffer }: &mut WorldBytes) -> Fallible<Bytes> {
        let GameRules { save, max_snapshot: max, .. } = *self.rules;
        let save = |buffer, size| self.call(|world| unsafe { save(world, buffer, size) });
        let bytes = saved(buffer, max, save).map_err(|len| {
            let cause =
                format!("`save` wants {len} bytes, and FDSYNC_CLIENT_MAX_SNAPSHOT is {max}");
            FdsyncErrorTooLarge.because(cause)
        })?;
        Ok(state.insert(bytes).clone())
    }
}

/// Stands for the world, which is in the C program's memory.
pub(crate) struct CWorld(pub(crate) Arc<CGame>);

impl GameSpec for CWorld {
    type Input = Controls;
    type Command = Bytes;
    type Effect = Bytes;
    type Assets = Arc<CGame>;
    type Choice = Bytes;
    type Outcome = Bytes;

    /// The game's own name is in its hash. No Rust game is then taken for it, whose bytes differ.
    fn name(_: &Arc<CGame>) -> &str {
        "C game 1"
    }

    fn assets_hash(game: &Arc<CGame>) -> u64 {
        game.rules.fingerprint
    }

    fn schema(game: &Arc<CGame>) -> SchemaRef<'_> {
        (&game.rules.fields.schema).into()
    }
}
