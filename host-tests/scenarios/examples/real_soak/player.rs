//! The soak's game, and one of its players.

use std::net::SocketAddr;

use fdsync_smol::math::Rng;
use fdsync_smol::{
    ClientConfig, Field, Frame, FrameId, Game, Input, Instant, Schema, Session, Status, Store,
    StoreError, Token, millis, now, schema,
};
use serde::{Deserialize, Serialize};

use crate::Fallible;
use crate::link::Link;

pub(crate) const OBJECTS: u32 = 10_000;

schema! {
    const SCHEMA;
    pub(crate) struct Unit { X: u16 [realtime], Y: u16 [realtime], HEALTH: u16, AMMO: u16 }
}

const FIELDS: [Field<u16>; 4] = [Unit::X, Unit::Y, Unit::HEALTH, Unit::AMMO];

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Noise([[u8; 32]; 2]);

impl Input for Noise {}

/// A KiB of state, which every byte of every input changes.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Churn([[[u8; 32]; 4]; 8]);

impl Game for Churn {
    type Input = Noise;
    const NAME: &'static str = "real soak 1";
    const SCHEMA: Schema = SCHEMA;

    fn step(&mut self, frame: &mut Frame<Self>) {
        for (seat, Noise(input)) in frame.inputs() {
            let cells = self.0[seat.index()].as_flattened_mut();
            for (cell, byte) in cells.iter_mut().zip(input.as_flattened().iter().cycle()) {
                *cell = cell.rotate_left(1) ^ byte;
            }
        }
    }
}

pub(crate) struct Player {
    // Dropped first, so that the room hears no goodbye from a client that is restarted.
    pub(crate) link: Link,
    pub(crate) session: Session<Churn>,
    /// The frame that it shows, while it plays.
    pub(crate) frame: Option<FrameId>,
    pub(crate) due: Instant,
    rng: Rng,
}

impl Player {
    pub(crate) fn join(server: SocketAddr, token: Token, seed: u64) -> Fallible<Self> {
        let (link, config) =
            (Link::open(server, seed)?, ClientConfig::new().with_prediction_window(16));
        let builder = Session::builder().with_client_config(config);
        let session = builder.connect(link.address()?, token)?;
        Ok(Self { link, session, frame: None, due: now(), rng: Rng::new(seed) })
    }

    /// Plays a frame with up to so many writes, and returns how many it has committed.
    pub(crate) fn tick(&mut self, writes: u64, mut confirm: impl FnMut(FrameId, u64)) -> u64 {
        let Self { session, rng, .. } = self;
        let noise = Noise([(); 2].map(|()| std::array::from_fn(|_| rng.next_u32() as u8)));
        session.client().input(noise);
        let mut client = session.update();
        while client.poll_event().is_some() {}
        while let Some(frame) = client.poll_confirmed() {
            confirm(frame.id(), frame.hash());
        }
        self.frame = (client.status() == Status::Playing).then(|| client.frame());
        self.due = client.next_tick().unwrap_or(now() + millis(10));
        let mut store = client.store();
        while store.poll_event().is_some() {}
        if self.frame.is_none() || store.loading().is_some() {
            return 0;
        }
        for _ in 0..writes {
            let among = if rng.chance(1, 10) { 8 } else { OBJECTS };
            let (name, field) = (rng.below(among).to_string(), FIELDS[rng.below(4) as usize]);
            store.set(&name, field, &(rng.next_u32() as u16));
        }
        store.commit().map_or(0, |_| writes)
    }
}

/// Creates the objects from `first` on, and returns the first that is left to do.
pub(crate) fn stock(mut store: Store<'_>, first: u32) -> Result<u32, StoreError> {
    let next = OBJECTS.min(first + 50);
    for name in (first..next).map(|number| number.to_string()) {
        store.create::<Unit>(&name);
        FIELDS.into_iter().for_each(|field| store.set(&name, field, &0));
    }
    match store.commit() {
        Err(StoreError::Backlog) => Ok(first),
        other => other.map(|_| next),
    }
}
