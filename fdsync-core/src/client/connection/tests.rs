//! A connection alone, against a gate and a bare link in place of a room.

use super::*;
use crate::link::gate::{Applicant, Gate, Knock};
use crate::link::grant::Grant;
use crate::link::token::Key;
use crate::link::{Item, Rates};
use crate::time::millis;

const START: Instant = Instant::ZERO;
const KEY: Key = Key::from_bytes([1; 32]);
const SETTINGS: RoomSettings = RoomSettings::new(2).with_silence_secs(3).with_hold_secs(20);

fn dialing() -> Connection {
    let grant = Grant::new("den".parse().unwrap(), "ann".parse().unwrap(), SETTINGS);
    let token = KEY.mint(&grant, [2; 32]).unwrap();
    Connection::new(START, ConnectionConfig::DEFAULT, token, 7, Entropy::new([3; 32]))
}

fn next_datagram(connection: &mut Connection, now: Instant) -> Option<Vec<u8>> {
    let mut buffer = [0; MAX_DATAGRAM];
    connection.poll_transmit(now, Resume::default(), &mut buffer).map(|len| buffer[..len].to_vec())
}

fn apply(connection: &mut Connection, now: Instant) -> Applicant {
    let gate = Gate::new(KEY, [4; 32]);
    loop {
        match gate.handle_datagram(now, None, &"here", &next_datagram(connection, now).unwrap()) {
            Knock::Reply(reply) => drop(connection.open(now, &mut reply.as_bytes().to_vec())),
            Knock::Applicant(applicant) => return applicant,
            other => panic!("{other:?}"),
        }
    }
}

/// Returns the room's end of the link, and its first packet.
fn accept(applicant: &Applicant, now: Instant) -> (Link, Vec<u8>) {
    let (salt, rates) = (Default::default(), Rates { first: 9_000, cap: 9_000 });
    let mut link = Link::new(now, 1, applicant.keys(&salt), Some(salt), millis(1), rates);
    let mut buffer = [0; MAX_DATAGRAM];
    let len = link.send(now, &mut buffer, |_| {}).unwrap();
    (link, buffer[..len].to_vec())
}

fn welcome(connection: &mut Connection, now: Instant) -> Link {
    let (room, mut first) = accept(&apply(connection, now), now);
    assert!(connection.open(now, &mut first).unwrap().is_some());
    connection.handle_welcome(&SETTINGS, Seats::first(1), false, 5);
    room
}

/// Wakes the connection whenever it asks, with nobody answering.
fn run_until_error(connection: &mut Connection) -> (Span, ClientError) {
    loop {
        let now = connection.poll_timeout(|_, by| by).unwrap();
        match connection.handle_timeout(now) {
            Ok(()) if connection.link().is_some() => {
                connection.poll_probe(now, &mut [0; MAX_DATAGRAM]).unwrap();
            }
            Ok(()) => drop(next_datagram(connection, now)),
            Err(error) => return (now - START, error),
        }
    }
}

fn goodbyes(connection: &mut Connection, room: &mut Link) -> Vec<Disconnect> {
    let reason = |mut datagram: Vec<u8>| {
        let mut packet = room.open(START, &mut datagram).unwrap();
        let Some(Ok(Item::Close(reason))) = room.next_item::<()>(&mut packet) else { panic!() };
        reason
    };
    core::iter::from_fn(|| next_datagram(connection, START)).map(reason).collect()
}

#[test]
fn a_first_dial_gives_up_after_the_connect_timeout() {
    let mut connection = dialing();
    assert_eq!(
        run_until_error(&mut connection),
        (secs(10), ClientError::Fatal(Disconnect::TimedOut))
    );
    connection.close(Disconnect::TimedOut);
    assert_eq!(connection.poll_timeout(|_, by| by), None);
}

#[test]
fn silence_loses_the_link_and_the_next_dial_lasts_as_long_as_the_seat_is_held() {
    let mut connection = dialing();
    welcome(&mut connection, START);
    assert_eq!(run_until_error(&mut connection), (secs(3), ClientError::LinkLost));
    connection.redial(START + secs(3));
    assert_eq!(
        run_until_error(&mut connection),
        (secs(23), ClientError::Fatal(Disconnect::TimedOut))
    );
}

#[test]
fn a_second_join_shows_the_device_number_and_counts_as_a_reconnect_once_welcomed() {
    let (mut connection, mut stats) = (dialing(), ClientStats::default());
    welcome(&mut connection, START);
    connection.redial(START);
    assert_eq!(apply(&mut connection, START).join.device, 5);
    connection.redial(START);
    welcome(&mut connection, START);
    connection.fill_stats(&mut stats);
    assert_eq!((stats.reconnects, connection.is_welcomed()), (1, true));
}

#[test]
fn a_first_packet_that_does_not_open_leaves_the_dial_as_it_was() {
    let mut connection = dialing();
    let (_, mut first) = accept(&apply(&mut connection, START), START);
    let mut damaged = first.clone();
    *damaged.last_mut().unwrap() ^= 1;
    assert!(connection.open(START, &mut damaged).unwrap().is_none() && connection.link().is_none());
    assert!(connection.open(START, &mut first).unwrap().is_some() && !connection.is_welcomed());
}

#[test]
fn a_refusal_dismisses_the_client() {
    let mut connection = dialing();
    let mut refusal =
        apply(&mut connection, START).refuse(Disconnect::RoomFull).as_bytes().to_vec();
    let error = connection.open(START, &mut refusal).err();
    assert_eq!(error, Some(ClientError::Dismissed(Disconnect::RoomFull)));
}

#[test]
fn closing_says_goodbye_three_times_and_a_client_that_is_leaving_has_only_left() {
    let mut connection = dialing();
    let mut room = welcome(&mut connection, START);
    connection.begin_leaving();
    assert_eq!(connection.close(Disconnect::PathTooNarrow), Disconnect::Left);
    assert!(connection.is_closed() && connection.link().is_none() && !connection.is_leaving());
    assert_eq!(goodbyes(&mut connection, &mut room), [Disconnect::Left; 3]);
    assert_eq!(connection.poll_timeout(|_, by| by), None);
}

#[test]
fn the_rooms_goodbye_is_not_answered() {
    let mut connection = dialing();
    let mut room = welcome(&mut connection, START);
    connection.drop_link();
    assert_eq!(connection.close(Disconnect::Kicked), Disconnect::Kicked);
    assert_eq!(goodbyes(&mut connection, &mut room), []);
}
