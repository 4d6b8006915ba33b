//! A server of many rooms.

use std::net::{SocketAddr, UdpSocket};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use fdsync_smol::*;
use smol::channel::{Sender, unbounded};
use smol::future::or;

use crate::kit::*;

const SOLO: RoomSettings = RoomSettings::new(1);

/// A server on a thread of its own.
pub(crate) struct Running {
    pub(crate) address: SocketAddr,
    orders: Sender<fn(&mut Server)>,
    pub(crate) events: mpsc::Receiver<ServerEvent>,
}

impl Running {
    fn start(config: ServerConfig) -> Self {
        Self::prepared(config, |_| {})
    }

    pub(crate) fn prepared(config: ServerConfig, prepare: impl FnOnce(&mut Server)) -> Self {
        let mut server = Server::bind("127.0.0.1:0", KEY, config).unwrap();
        prepare(&mut server);
        let ((orders, inbox), (log, events)) = (unbounded::<fn(&mut Server)>(), mpsc::channel());
        let address = server.local_addr();
        thread::spawn(move || {
            // A referee steps the game here.
            IS_GAME_THREAD.set(true);
            let serve = async |server: &mut Server| {
                while let Some(event) = server.next_event().await {
                    log.send(event).ok()?;
                }
                None
            };
            while let Some(order) =
                block_on(or(serve(&mut server), async { inbox.recv().await.ok() }))
            {
                order(&mut server);
            }
        });
        Self { address, orders, events }
    }

    pub(crate) fn events_up_to(&self, last: &ServerEvent) -> Vec<ServerEvent> {
        let next = || self.events.recv_timeout(Duration::from_secs(60)).unwrap();
        std::iter::repeat_with(next).take_while(|event| event != last).collect()
    }

    pub(crate) fn playing(&self, room: &str) -> Player {
        let mut player = join(self.address, &grant(room, "ann", SOLO));
        play_frames(&mut [&mut player], 5);
        player
    }
}

#[test]
fn each_room_plays_its_own_match() {
    let server = Running::start(ServerConfig::new());
    let enter = |room, user| join(server.address, &grant(room, user, RoomSettings::new(2)));
    let [mut a, mut b, mut c, mut d] =
        [enter("one", "ann"), enter("two", "ann"), enter("one", "bob"), enter("two", "bob")];
    play_frames(&mut [&mut a, &mut c], 25);
    play_frames(&mut [&mut b, &mut d], 25);
}

#[test]
fn a_dropped_session_says_goodbye_and_its_room_is_freed() {
    let server = Running::start(ServerConfig::new());
    drop(server.playing("den"));
    let events = server.events_up_to(&ServerEvent::Freed(name("den")));
    let left = RoomEvent::Dismissed { user: name("ann"), reason: Disconnect::Left };
    assert_eq!(events[0], ServerEvent::Opened(name("den")));
    assert!(events.contains(&ServerEvent::Room(name("den"), left)));
}

#[test]
fn a_full_server_refuses_a_new_room_until_one_is_freed() {
    let server = Running::start(ServerConfig::new().with_max_rooms(2));
    let (first, mut second) = (server.playing("one"), server.playing("two"));
    let mut refused = join(server.address, &grant("three", "ann", SOLO));
    assert_eq!(fate(&mut refused), Disconnect::ServerFull);
    drop(first);
    server.events_up_to(&ServerEvent::Freed(name("one")));
    let _third = server.playing("three");
    play_frames(&mut [&mut second], 5);
}

#[test]
fn a_limit_of_no_rooms_is_refused() {
    let error = Server::bind("127.0.0.1:0", KEY, ServerConfig::new().with_max_rooms(0)).err();
    assert_eq!(error.unwrap().to_string(), "max_rooms must be from 1 to 16777215, not 0");
}

#[test]
fn an_expired_token_opens_no_room() {
    let server = Running::start(ServerConfig::new());
    let mut late = join(server.address, &grant("den", "ann", SOLO).with_expiry(1));
    assert_eq!(fate(&mut late), Disconnect::TokenExpired);
    assert_eq!(server.events.try_recv().ok(), None);
}

#[test]
fn a_kicked_user_is_told() {
    let server = Running::start(ServerConfig::new());
    let mut ann = server.playing("den");
    server.orders.try_send(|server| assert!(server.kick(&name("den"), &name("ann")))).unwrap();
    assert_eq!(fate(&mut ann), Disconnect::Kicked);
}

#[test]
fn shutting_down_tells_every_room_and_ends_the_events() {
    let server = Running::start(ServerConfig::new());
    let mut players = [server.playing("one"), server.playing("two")];
    server.orders.try_send(Server::shut_down).unwrap();
    assert_eq!(players.each_mut().map(fate), [Disconnect::Closed; 2]);
    assert_eq!(server.events.iter().filter(|it| matches!(it, ServerEvent::Freed(_))).count(), 2);
}

#[test]
fn datagrams_that_are_not_ours_disturb_nobody() {
    let server = Running::start(ServerConfig::new());
    let mut ann = server.playing("den");
    let stranger = UdpSocket::bind("127.0.0.1:0").unwrap();
    for len in [0, 1, 7, 200, 1200, 4000] {
        stranger.send_to(&vec![len as u8; len], server.address).unwrap();
    }
    drop(stranger);
    play_frames(&mut [&mut ann], 10);
}
