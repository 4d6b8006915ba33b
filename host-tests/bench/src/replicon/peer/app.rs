//! What the peer's server and clients share: the protocol, and how a frame is run and charged.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use bevy::app::{MainScheduleOrder, PluginGroupBuilder};
use bevy::ecs::schedule::ScheduleLabel;
use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy::time::{TimePlugin, TimeUpdateStrategy};
use bevy_replicon::prelude::*;
use bevy_replicon_renet::RenetChannelsExt;
use fdsync_games::range::{Action, Controls};
use renet::{ConnectionConfig, SendType};
use serde::{Deserialize, Serialize};

use super::components::{self, Shape};
use crate::meter::{Role, charge};
use crate::replicon::recording::RATE;

pub const KEY: [u8; 32] = *b"the benchmark's key is no secret";
pub const PROTOCOL: u64 = 1;
pub const FRAME: Duration = Duration::from_nanos(1_000_000_000 / RATE as u64);

/// What a game can choose.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub shape: Shape,
    /// renet is asked for datagrams in one of so many frames, and whenever a player has made a move.
    /// Each time it also sends one with nothing but acknowledgements.
    pub frames_per_send: u32,
    /// After how long the server repeats a reliable message, if not after the default 300 ms.
    pub resend_time: Option<Duration>,
}

#[derive(Message, Serialize, Deserialize)]
pub struct Steer(pub Controls);

#[derive(Message, Serialize, Deserialize)]
pub struct Shoot(pub Action);

/// netcode tells machines apart by address. Nothing is bound to it.
pub fn address_of(machine: usize) -> SocketAddr {
    SocketAddr::from((Ipv4Addr::LOCALHOST, machine as u16 + 1))
}

pub fn machine_at(address: SocketAddr) -> usize {
    usize::from(address.port()) - 1
}

/// An app with one side's plugins, whose clock moves a frame with each frame.
pub fn new(replicon: PluginGroupBuilder, backend: impl Plugin) -> App {
    let mut app = App::new();
    app.add_plugins((TimePlugin, StatesPlugin, replicon, backend));
    app.insert_resource(TimeUpdateStrategy::ManualDuration(FRAME));
    app.add_client_message::<Steer>(Channel::Ordered).add_client_message::<Shoot>(Channel::Ordered);
    components::register(&mut app);
    app
}

pub fn connection_config(app: &App, settings: Settings) -> ConnectionConfig {
    let channels = app.world().resource::<RepliconChannels>();
    let mut server_channels_config = channels.server_configs();
    for channel in &mut server_channels_config {
        if let SendType::ReliableOrdered { resend_time } = &mut channel.send_type {
            *resend_time = settings.resend_time.unwrap_or(*resend_time);
        }
    }
    let client_channels_config = channels.client_configs();
    ConnectionConfig { server_channels_config, client_channels_config, ..default() }
}

/// Runs the schedules of the start.
pub fn start(app: &mut App) {
    app.finish();
    app.cleanup();
    app.update();
}

/// As `App::update`, with `game` in the place of `Update`. Only the two schedules in which replicon
/// and renet work are charged, since a game pays for the rest of Bevy with or without them.
pub fn run_frame(app: &mut App, role: Role, mut game: impl FnMut(&mut World)) {
    let world = app.world_mut();
    for label in world.resource::<MainScheduleOrder>().labels.clone() {
        if label == PreUpdate.intern() || label == PostUpdate.intern() {
            charge(role, || world.run_schedule(label));
        } else if label == Update.intern() {
            game(world);
        } else {
            // Bevy has no schedule for a label without systems.
            _ = world.try_run_schedule(label);
        }
    }
    world.clear_trackers();
}
