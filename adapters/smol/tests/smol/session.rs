//! Joining, hosting and offline play.

use std::thread::sleep;
use std::time::Duration;

use fdsync_smol::*;

use crate::kit::*;

const PAIR: RoomSettings = RoomSettings::new(2);
/// So that a loading screen outlasts the silence without the test taking long.
const IMPATIENT_PAIR: RoomSettings = PAIR.with_silence_secs(2);

#[test]
fn a_host_and_a_guest_agree_over_ipv4_and_ipv6() {
    for listen in ["127.0.0.1:0", "[::1]:0"] {
        let (mut host, mut guest) = host_and_guest(listen, PAIR);
        play_frames(&mut [&mut host, &mut guest], 25);
        let sums = guest.client().confirmed_state().unwrap().0;
        assert!(sums[0] > 0 && sums[1] > 0);
    }
}

#[test]
fn offline_play_has_no_socket_and_every_seat_is_local() {
    let mut session = ready(Player::builder().offline(PAIR));
    session.client().ready_player(1, &()).unwrap();
    assert_eq!(session.local_addr(), None);
    play_until(&mut [&mut session], |client| {
        client.input_player(1, 3);
        client.confirmed_state().is_some_and(|sums| sums.0[0] > 0 && sums.0[1] > 30)
    });
}

#[test]
fn a_connection_outlasts_a_loading_screen() {
    let (mut host, mut guest) = host_and_guest("127.0.0.1:0", IMPATIENT_PAIR);
    sleep(Duration::from_secs(3));
    play_frames(&mut [&mut host, &mut guest], 30);
    assert_eq!((host.client().stats().reconnects, guest.client().stats().reconnects), (0, 0));
}

#[test]
fn a_room_runs_while_its_host_holds_the_client_and_takes_the_host_back() {
    let (mut host, mut guest) = host_and_guest("127.0.0.1:0", IMPATIENT_PAIR);
    let held = host.update();
    play_until(&mut [&mut guest], |client| matches!(client.poll_event(), Some(Event::Left { .. })));
    drop(held);
    play_until(&mut [&mut host, &mut guest], |client| {
        matches!(client.poll_event(), Some(Event::Joined { .. }))
    });
    play_frames(&mut [&mut host, &mut guest], 30);
    assert_eq!(guest.client().stats().reconnects, 0);
}

#[test]
fn dropping_a_host_closes_the_room_and_leaves_the_guest_its_state() {
    let (host, mut guest) = host_and_guest("127.0.0.1:0", PAIR);
    drop(host);
    assert_eq!(fate(&mut guest), Disconnect::Closed);
    assert!(guest.client().confirmed_state().is_some());
}

#[test]
fn a_host_can_kick_and_a_guest_cannot() {
    let (mut host, mut guest) = host_and_guest("127.0.0.1:0", PAIR);
    assert!(!guest.kick(&name("ann")));
    assert!(host.kick(&name("bob")));
    assert_eq!(fate(&mut guest), Disconnect::Kicked);
}

#[test]
fn a_server_that_never_answers_times_out() {
    let mute = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let config = ClientConfig::new().with_connect_timeout(millis(100));
    let token = mint_token(&KEY, &grant("den", "ann", PAIR)).unwrap();
    let session =
        Player::builder().with_client_config(config).connect(mute.local_addr().unwrap(), token);
    assert_eq!(fate(&mut ready(session)), Disconnect::TimedOut);
}

#[test]
fn a_port_that_is_taken_is_named() {
    let taken = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    let error = Player::builder().host(address, &KEY, &grant("den", "ann", PAIR)).err().unwrap();
    assert!(error.to_string().starts_with(&format!("cannot listen on {address}: ")));
}
