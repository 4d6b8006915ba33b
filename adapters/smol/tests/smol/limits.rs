//! Each of a server's limits, and the refusal past it.

use fdsync_smol::*;

use crate::kit::*;
use crate::server::{Running, SOLO};

#[test]
fn a_full_server_refuses_a_newcomer_but_not_one_who_returns() {
    let server = Running::prepared(ServerConfig::new().with_max_connections(2), |server| {
        server.add_referee(Referee::<Sums>::new(())).unwrap();
    });
    let (mut first, second) = (server.playing("one"), server.playing("two"));
    let mut watcher = join(server.address, &grant("one", "bob", SOLO).spectating());
    assert_eq!(fate(&mut watcher), Disconnect::TooManyConnections);

    let _returned = server.playing("one");
    assert_eq!(fate(&mut first), Disconnect::Replaced);
    drop(second);
    server.events_up_to(&ServerEvent::Freed { room: name("two") });
    server.playing("three");
}

#[test]
fn an_address_that_connects_too_often_is_refused() {
    let server = Running::start(ServerConfig::new().with_handshakes_per_minute(1));
    let mut first = server.playing("one");
    let mut second = join(server.address, &grant("two", "ann", SOLO));
    assert_eq!(fate(&mut second), Disconnect::TooManyHandshakes);
    play_frames(&mut [&mut first], 5);
}

#[test]
fn a_room_that_would_take_too_much_memory_is_never_made() {
    let server = Running::start(ServerConfig::new().with_max_room_bytes(4 << 20));
    let mut greedy = join(server.address, &grant("vast", "ann", RoomSettings::new(32)));
    assert_eq!(fate(&mut greedy), Disconnect::RoomOverBudget);
    let refused = ServerEvent::Refused {
        room: name("vast"),
        user: name("ann"),
        reason: Disconnect::RoomOverBudget,
    };
    assert_eq!(server.events_up_to(&refused), []);
    server.playing("small");
}
