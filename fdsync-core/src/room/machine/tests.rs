//! A whole room, whose members' items are handed to it with no packets around them.

use std::collections::HashSet;

use super::*;
use crate::disconnect::Disconnect;
use crate::heap::Heap;
use crate::link::Item;
use crate::link::grant::Grant;
use crate::math::Rng;
use crate::room::entities::Attendance;
use crate::room::member::MemberId;
use crate::room::testing::*;
use crate::violation::Violation;
use crate::wire::notice::ClientNotice;
use crate::wire::section::Epoch;

type TestRoom = Room<(), Heap>;

const KICKS: u16 = 2;

fn open(settings: RoomSettings) -> TestRoom {
    let config = RoomConfig::new().with_max_kicks(KICKS).with_max_snapshot(64);
    Room::new(&mut Heap, RoomId(0), settings.with_spectators(2), config, [7; 32]).unwrap()
}

fn find(room: &TestRoom, user: &str) -> Option<MemberId> {
    room.members.admitted().find(|(_, member)| member.user == name(user)).map(|(id, _)| id)
}

/// Connects, and does what the first sealed packet would.
fn join(room: &mut TestRoom, now: Instant, grant: &Grant) -> Result<(), Disconnect> {
    room.admit(now, &applicant(now, grant), ())?;
    let pending = room.members.iter().find(|(_, member)| member.is_pending()).map(|(id, _)| id);
    room.change(now, |room| pending.map_or(Ok(()), |id| room.let_in(now, id)));
    Ok(())
}

fn tell(
    room: &mut TestRoom,
    now: Instant,
    id: MemberId,
    item: Item<ClientNotice>,
) -> Result<(), Violation> {
    let handled = room.handle_item(now, id, item);
    room.change(now, |_| Ok(()));
    handled
}

fn ready(player: u8, ticket: u32, choice: &[u8]) -> Item<'_, ClientNotice<'_>> {
    Item::Notice(ClientNotice::Ready {
        player,
        ticket: Some(ticket),
        choice,
        has_saved_state: false,
    })
}

/// A room in which Ann plays alone.
fn playing() -> (TestRoom, MemberId) {
    let mut room = open(RoomSettings::new(1));
    join(&mut room, at(0), &grant("ann")).unwrap();
    let ann = find(&room, "ann").unwrap();
    tell(&mut room, at(0), ann, ready(0, 1, &[])).unwrap();
    assert!(room.state.is_playing());
    (room, ann)
}

#[test]
fn a_rooms_records_give_an_equal_state_when_they_are_read_back_and_applied() {
    let mut kinds = HashSet::new();
    for seed in 0..8 {
        let settings = RoomSettings::new(3).with_late_join(seed as u8 % 2).with_hold_secs(8);
        let (mut room, mut rng, mut now) = (open(settings), Rng::new(seed), at(0));
        let mut copy = RoomState::new(&mut Heap, *room.settings(), KICKS.into()).unwrap();
        for ticket in 0..400 {
            now += crate::time::millis(1 + u64::from(rng.below(400)));
            let user = *rng.pick(&["ann", "bob", "cyd", "dee"]).unwrap();
            match (rng.below(20), find(&room, user)) {
                (0, _) => _ = room.kick(now, &name(user)),
                (1..4, _) => _ = room.lift_kick(&name(user)),
                (4, Some(id)) => tell(&mut room, now, id, Item::Close(Disconnect::Left)).unwrap(),
                (_, Some(id)) => {
                    tell(&mut room, now, id, ready(0, ticket, &[ticket as u8])).unwrap()
                }
                // It may well be refused.
                (_, None) => {
                    _ = join(
                        &mut room,
                        now,
                        &grant(user).with_local_players(1 + rng.below(2) as u8),
                    )
                }
            }
            room.handle_timeout(now);
            for bytes in room.records.drain(..) {
                let record: RoomRecord = postcard::from_bytes(&bytes).unwrap();
                kinds.insert(bytes[0]);
                copy.apply(&record);
            }
            assert_eq!(copy.contents(), room.state.contents(), "seed {seed}");
        }
    }
    assert_eq!(kinds.len(), 13, "all but two of the kinds of record are tried");
}

#[test]
fn what_no_honest_client_sends_is_a_violation_and_what_comes_late_is_not() {
    let (mut room, ann) = playing();
    let (earlier, epoch) = (Epoch::default(), Epoch::default().next());
    let report =
        |epoch, frame| Item::Notice(ClientNotice::Checkpoint(epoch, checkpoint(frame, 1), [0; 16]));
    let frames = |epoch, bytes| Item::Frames(epoch, crate::wire::Reader::new(bytes));
    for (row, (item, outcome)) in [
        (report(epoch, 0), Ok(())),
        (report(earlier, 20), Ok(())),
        (report(epoch, 20), Err(Violation::Inconsistent)),
        (frames(earlier, &[1]), Ok(())),
        (frames(epoch, &[1]), Err(Violation::Malformed)),
        (frames(epoch, &[1, 0, 9, 0]), Ok(())),
        (frames(epoch, &[99, 0, 9, 0]), Err(Violation::Inconsistent)),
        // An input for a second player.
        (
            frames(epoch, &[1, 0, 9, 2, 0x10, 0x01, crate::wire::entry::SAME[0]]),
            Err(Violation::Forbidden),
        ),
        (ready(1, 2, &[]), Ok(())),
        (ready(0, 2, &[0; 65]), Err(Violation::OverLimit)),
        (Item::Entities { epoch, update: 0, bytes: &[] }, Err(Violation::Forbidden)),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(tell(&mut room, at(1), ann, item), outcome, "row {row}");
    }
}

#[test]
fn a_room_with_a_broken_invariant_tells_its_members_and_ends() {
    let (mut room, _) = playing();
    room.change(at(1), |_| Err(Broken));
    let reason = Disconnect::Closed;
    let events: Vec<_> = core::iter::from_fn(|| room.poll_event()).collect();
    assert_eq!(events.last(), Some(&RoomEvent::Dismissed { user: name("ann"), reason }));
    assert_eq!(join(&mut room, at(2), &grant("bob")), Err(reason));
    let goodbyes = core::iter::from_fn(|| room.poll_transmit(at(2), &mut [0; 1200])).count();
    assert_eq!((goodbyes, room.is_deserted()), (3, true));
}

#[test]
fn a_fault_of_the_room_is_not_counted_against_a_member() {
    let (mut room, ann) = playing();
    assert_eq!(room.count_violation(ann, Err(Violation::Internal)), Err(Broken));
    assert_eq!(room.count_violation(ann, Err(Violation::Malformed)), Ok(()));
    assert_eq!(room.stats().violations, 1);
}

#[test]
fn in_state_sync_the_inputs_of_a_client_that_is_ahead_of_the_slowest_seat_count() {
    let mut room = open(RoomSettings::new(2).with_pacing(crate::settings::Pacing::STATE_SYNC));
    room.mode.entities_mut().unwrap().attendance =
        Attendance::Attended(postcard::from_bytes(&[0; 32]).unwrap());
    let [ann, _] = ["ann", "bob"].map(|user| {
        join(&mut room, at(0), &grant(user)).unwrap();
        find(&room, user).unwrap()
    });
    for user in ["ann", "bob"] {
        let id = find(&room, user).unwrap();
        tell(&mut room, at(0), id, ready(0, 1, &[])).unwrap();
    }
    for needed in [1, 2] {
        let bytes = [needed, 0, 9, 1 << 3, 0x01, crate::wire::entry::SAME[0]];
        let frames = Item::Frames(Epoch::default().next(), crate::wire::Reader::new(&bytes));
        tell(&mut room, at(1), ann, frames).unwrap();
    }
    assert_eq!((room.sequencer.first_open().0, room.sequencer.log().head(0).0), (1, 3));
}
