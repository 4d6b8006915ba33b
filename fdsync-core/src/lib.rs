//! Keeps multiplayer games in sync. A game supplies one function from inputs to state, as a
//! [`Game`] or a [`Simulation`]; ordering, loss, clocks, rollback and checking happen here.
//!
//! ```text
//! game loop ── input ─▶ Client ◀─ datagrams ─▶ Room ◀─ datagrams ─▶ other clients
//!     ◀─ state, events ─┘
//! ```
//!
//! This crate has no heap, clock, socket or float. An adapter such as `fdsync-smol` supplies those
//! and is what a game loop talks to. The layers, each of which uses only those above it:
//!
//! | Folder | Job |
//! |---|---|
//! | [`math`] | Numbers, vectors, angles and random numbers with the same bits everywhere |
//! | `wire` | Bytes to typed packets and back |
//! | `link` | One connection: tokens, handshake, sealing, measurements, bandwidth |
//! | `frame` | Inputs, pacing, rollback, hashes and snapshots |
//! | `store` | Objects, fields, versions and commits; entities and interest |
//! | `view` | Prediction, interpolation and rewinding for state sync |
//! | `replay` | The replay format, its writer and its reader |
//! | `client`, `room` | The two state machines, [`Client`] and [`Room`], which never use each other |
//!
//! # Driving a state machine
//!
//! Pass each datagram that arrives to `handle_datagram`, and call `handle_timeout` at the time that
//! `poll_timeout` names. After either, and after any other call that changes something, send what
//! `poll_transmit` gives until it gives nothing, and take the events from `poll_event`. Packets are
//! built from the current state when they are polled, so calling late or in another order is
//! harmless.

#![cfg_attr(not(test), no_std)]
#![forbid(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(
        clippy::float_arithmetic,
        clippy::disallowed_types,
        clippy::panic,
        clippy::unwrap_used,
        clippy::expect_used,
        clippy::unreachable,
        clippy::indexing_slicing,
        clippy::string_slice
    )
)]

mod client;
mod disconnect;
mod frame;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod ids;
mod link;
#[cfg(feature = "defmt")]
mod logging;
pub mod math;
mod memory;
mod queue;
mod replay;
mod room;
mod samples;
mod settings;
mod store;
mod time;
mod view;
mod wire;

pub use client::{CatchUp, ChoiceError, Client, ClientConfig, ClientStats, PlayerInfo, Status};
pub use disconnect::Disconnect;
pub use frame::{
    CommandError, CommandId, ConfirmedFrame, DesyncReport, Event, Frame, Game, Input, InputDelay,
    Setup, Simulation,
};
#[doc(hidden)]
pub use frame::{Part, Rehearsal};
pub use ids::{FrameId, MAX_SEATS, Name, NameError, Seat, Seats};
pub use link::Priority;
pub use link::discovery::{Listing, Query};
pub use link::gate::{Applicant, Gate, Knock, Reply, RoomId};
pub use link::token::{Grant, Key, Token, TokenError};
pub use memory::{Memory, OutOfMemory};
pub use replay::{
    Recorder, Recording, Replay, ReplayError, ReplayInfo, ReplayReader, ReplaySource, WorldReplay,
};
pub use room::{Authority, ClientReport, Host, Room, RoomConfig, RoomEvent, RoomStats};
pub use settings::{MAX_DATAGRAM, Pacing, RoomSettings, SetupError};
pub use store::{
    Change, ChangeKind, Changes, CommitId, EntityId, Field, Kind, LoadError, Schema, Sight, Store,
    StoreError, StoreEvent, StoreProgress,
};
#[doc(hidden)]
pub use store::{FieldSpec, KindSpec, Typed, merge_with};
pub use time::{Instant, Span, micros, millis, secs};
pub use view::{
    Entity, Past, Publisher, Rewound, StateSync, View, ViewEvent, ViewStats, ViewTime, World,
};
pub use wire::notice::Ruling;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded_cases(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
