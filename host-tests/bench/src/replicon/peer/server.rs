//! The peer's server, whose game copies the recording into components.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail};
use bevy::prelude::{App, Entity, Messages, PluginGroup, World};
use bevy_replicon::prelude::*;
use bevy_replicon::server::server_tick::ServerTick;
use bevy_replicon_renet::{RenetServer, RepliconRenetServerPlugin};
use fdsync_core::EntityId;
use renetcode::{
    NETCODE_MAX_PACKET_BYTES, NetcodeServer, ServerAuthentication, ServerConfig, ServerResult,
};

use super::app::{self, FRAME, KEY, PROTOCOL, Settings, Shoot, address_of, machine_at};
use super::components::{self, Shape};
use super::sight::{self, Presence, Sight};
use crate::meter::{Role, charge};
use crate::replicon::links::{Links, SERVER};
use crate::replicon::recording::{FRAMES_PER_UPDATE, PLAYERS, Recording};

pub struct Server {
    app: App,
    netcode: NetcodeServer,
    frames_per_send: u32,
    pub game: Game,
}

pub struct Game {
    recording: Rc<Recording>,
    shape: Shape,
    entities: BTreeMap<EntityId, Entity>,
    pub ids: BTreeMap<Entity, EntityId>,
    pub frame: u32,
    pub shots: usize,
}

impl Server {
    pub fn new(recording: Rc<Recording>, settings: Settings) -> Self {
        let plugins = RepliconPlugins.build().disable::<ClientPlugin>();
        let by_hand = ServerPlugin { tick_schedule: None, ..ServerPlugin::default() };
        let plugins = plugins.disable::<ClientMessagePlugin>().set(by_hand);
        let mut app = app::new(plugins, RepliconRenetServerPlugin);
        sight::register(&mut app);
        app.insert_resource(RenetServer::new(app::connection_config(&app, settings)));
        app::start(&mut app);
        let netcode = NetcodeServer::new(ServerConfig {
            current_time: Duration::ZERO,
            max_clients: PLAYERS,
            protocol_id: PROTOCOL,
            public_addresses: vec![address_of(SERVER)],
            authentication: ServerAuthentication::Secure { private_key: KEY },
        });
        let (entities, ids) = Default::default();
        let game = Game { recording, shape: settings.shape, entities, ids, frame: 0, shots: 0 };
        Self { app, netcode, frames_per_send: settings.frames_per_send, game }
    }

    pub fn run_frame(&mut self, links: &mut Links) -> Result<()> {
        charge(Role::Room, || self.receive(links))?;
        app::run_frame(&mut self.app, Role::Room, |world| self.game.step(world));
        if self.game.frame.is_multiple_of(self.frames_per_send) {
            charge(Role::Room, || self.send(links))?;
        }
        Ok(())
    }

    fn receive(&mut self, links: &mut Links) -> Result<()> {
        let mut renet = self.app.world_mut().resource_mut::<RenetServer>();
        let buffer = &mut [0; NETCODE_MAX_PACKET_BYTES];
        self.netcode.update(FRAME);
        while let Some((len, from)) = links.receive(SERVER, buffer) {
            let result = self.netcode.process_packet(address_of(from), &mut buffer[..len]);
            carry_out(result, &mut renet, links)?;
        }
        (0..PLAYERS as u64)
            .try_for_each(|id| carry_out(self.netcode.update_client(id), &mut renet, links))
    }

    fn send(&mut self, links: &mut Links) -> Result<()> {
        let mut renet = self.app.world_mut().resource_mut::<RenetServer>();
        for id in renet.clients_id() {
            for packet in renet.get_packets_to_send(id)? {
                let (to, datagram) = self.netcode.generate_payload_packet(id, &packet)?;
                links.send(SERVER, machine_at(to), datagram);
            }
        }
        Ok(())
    }
}

fn carry_out(
    result: ServerResult<'_, '_>,
    renet: &mut RenetServer,
    links: &mut Links,
) -> Result<()> {
    match result {
        ServerResult::Payload { client_id, payload } => {
            renet.process_packet_from(payload, client_id)?;
        }
        ServerResult::PacketToSend { addr, payload } => {
            links.send(SERVER, machine_at(addr), payload)
        }
        ServerResult::ClientConnected { client_id, addr, payload, .. } => {
            links.send(SERVER, machine_at(addr), payload);
            renet.add_connection(client_id);
        }
        ServerResult::ClientDisconnected { client_id, .. } => bail!("player {client_id} is lost"),
        ServerResult::None => {}
    }
    Ok(())
}

impl Game {
    /// Components are written only for an update, so what changes back in between is not sent.
    fn step(&mut self, world: &mut World) {
        self.shots += world.resource_mut::<Messages<FromClient<Shoot>>>().drain().count();
        self.frame += 1;
        if !self.frame.is_multiple_of(FRAMES_PER_UPDATE) {
            return;
        }
        for &entity in self.entities.values() {
            world.entity_mut(entity).insert(Presence::Nowhere);
        }
        for &(id, thing) in self.recording.things(self.frame) {
            let entity = *self.entities.entry(id).or_insert_with(|| world.spawn(Replicated).id());
            self.ids.insert(entity, id);
            let presence = Presence::of(&thing);
            components::write(world.entity_mut(entity).insert(presence), thing, self.shape);
            if let (Presence::Near(place), Some(_)) = (presence, thing.shooter()) {
                world.resource_mut::<Sight>().centres[id.0 as usize] = place;
            }
        }
        world.resource_mut::<ServerTick>().increment();
    }
}
