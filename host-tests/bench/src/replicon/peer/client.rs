//! One of the peer's clients, whose game makes the recorded moves.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bevy::prelude::{App, Entity, EntityRef, PluginGroup, State, With};
use bevy_replicon::client::ServerUpdateTick;
use bevy_replicon::client::confirm_history::ConfirmHistory;
use bevy_replicon::prelude::*;
use bevy_replicon::shared::server_entity_map::ServerEntityMap;
use bevy_replicon_renet::{RenetClient, RepliconRenetClientPlugin};
use fdsync_core::EntityId;
use fdsync_games::range::Controls;
use renetcode::{ClientAuthentication, ConnectToken, NETCODE_MAX_PACKET_BYTES, NetcodeClient};

use super::app::{self, FRAME, KEY, PROTOCOL, Settings, Shoot, Steer, address_of};
use super::components;
use crate::meter::{Role, charge};
use crate::replicon::audit::Held;
use crate::replicon::links::{Links, SERVER};
use crate::replicon::recording::{FRAMES_PER_UPDATE, Script};

/// Both for how long a token is good and for how long a silence is borne.
const PATIENCE_SECS: u8 = 15;

pub struct Client {
    app: App,
    netcode: NetcodeClient,
    seat: usize,
    script: Script,
    controls: Controls,
    frames_per_send: u32,
    sent_at: u32,
    pub frame: u32,
}

impl Client {
    pub fn new(seat: usize, script: Script, settings: Settings) -> Result<Self> {
        let plugins = RepliconPlugins.build().disable::<ServerPlugin>();
        let mut app = app::new(plugins.disable::<ServerMessagePlugin>(), RepliconRenetClientPlugin);
        app.insert_resource(RenetClient::new(app::connection_config(&app, settings)));
        app::start(&mut app);
        let connect_token = ConnectToken::generate(
            Duration::ZERO,
            PROTOCOL,
            PATIENCE_SECS.into(),
            seat as u64,
            PATIENCE_SECS.into(),
            vec![address_of(SERVER)],
            None,
            &KEY,
        )?;
        let netcode =
            NetcodeClient::new(Duration::ZERO, ClientAuthentication::Secure { connect_token })?;
        let (controls, frames_per_send) = (Controls::default(), settings.frames_per_send);
        Ok(Self { app, netcode, seat, script, controls, frames_per_send, sent_at: 0, frame: 0 })
    }

    pub fn run_frame(&mut self, links: &mut Links) -> Result<()> {
        charge(Role::Client, || self.receive(links))?;
        self.frame += 1;
        let is_connected =
            *self.app.world().resource::<State<ClientState>>() == ClientState::Connected;
        let moves = if is_connected { self.script.take_due(self.frame) } else { Vec::new() };
        app::run_frame(&mut self.app, Role::Client, |world| {
            for made in &moves {
                if std::mem::replace(&mut self.controls, made.controls) != made.controls {
                    world.write_message(Steer(made.controls));
                }
                world.write_message_batch(made.shot.map(Shoot));
            }
        });
        if is_connected && (!moves.is_empty() || self.frame - self.sent_at >= self.frames_per_send)
        {
            self.sent_at = self.frame;
            charge(Role::Client, || self.send(links))?;
        }
        Ok(())
    }

    fn receive(&mut self, links: &mut Links) -> Result<()> {
        let mut renet = self.app.world_mut().resource_mut::<RenetClient>();
        let buffer = &mut [0; NETCODE_MAX_PACKET_BYTES];
        if self.netcode.is_connected() {
            renet.set_connected();
        }
        while let Some((len, _)) = links.receive(self.seat, buffer) {
            if let Some(packet) = self.netcode.process_packet(&mut buffer[..len]) {
                renet.process_packet(packet);
            }
        }
        if let Some((datagram, _)) = self.netcode.update(FRAME) {
            links.send(self.seat, SERVER, datagram);
        }
        let is_lost = self.netcode.is_disconnected() || renet.is_disconnected();
        ensure!(!is_lost, "player {} lost the server", self.seat);
        Ok(())
    }

    fn send(&mut self, links: &mut Links) -> Result<()> {
        for packet in self.app.world_mut().resource_mut::<RenetClient>().get_packets_to_send() {
            links.send(self.seat, SERVER, self.netcode.generate_payload_packet(&packet)?.1);
        }
        Ok(())
    }

    /// `ids` names the server's entities.
    pub fn held(&mut self, ids: &BTreeMap<Entity, EntityId>) -> Result<Held> {
        let mut remote = self.app.world_mut().query_filtered::<EntityRef, With<Remote>>();
        let world = self.app.world();
        let on_server = world.resource::<ServerEntityMap>().to_server();
        let copy = |entity: EntityRef<'_>| {
            let tick = entity.get::<ConfirmHistory>()?.last_tick();
            let id = *ids.get(on_server.get(&entity.id())?)?;
            Some((id, components::read(entity)?, tick.get() * FRAMES_PER_UPDATE))
        };
        let copies: Option<Vec<_>> = remote.iter(world).map(copy).collect();
        let copies = copies.context("an entity is incomplete, or none of the server's")?;
        let updated_at = world.resource::<ServerUpdateTick>().get() * FRAMES_PER_UPDATE;
        Ok(Held { frame: copies.iter().map(|it| it.2).fold(updated_at, u32::max), copies })
    }
}
