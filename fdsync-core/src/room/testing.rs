//! What the parts' tests share: members with no client behind them.

use super::config::RoomConfig;
use super::match_view::MatchView;
use super::member::{Member, MemberId, Members};
use crate::heap::Heap;
use crate::ids::{FrameId, Name, Seat, Seats};
use crate::journal::RoomPhase;
use crate::link::dial::{Dial, Identity};
use crate::link::gate::{Applicant, Gate, Knock};
use crate::link::grant::Grant;
use crate::link::token::Key;
use crate::settings::{MIN_DATAGRAM, RoomSettings};
use crate::time::{Instant, millis};
use crate::wire::notice::{Checkpoint, SyncSource};

pub(super) type TestMembers = Members<(), Heap>;

/// A match whose first 1,000 frames are settled and at hand.
pub(super) const PLAYING: MatchView = MatchView {
    phase: RoomPhase::Playing,
    oldest: FrameId(0),
    open: FrameId(1_000),
    is_paused: false,
    is_inherited_paused: false,
    spectator_delay: 0,
};
pub(super) const SETTINGS: RoomSettings = RoomSettings::new(4);

pub(super) fn at(ms: u64) -> Instant {
    Instant::ZERO + millis(ms)
}

pub(super) fn name(text: &str) -> Name {
    text.parse().unwrap()
}

pub(super) fn seats(numbers: &[u8]) -> Seats {
    numbers.iter().copied().map(Seat).collect()
}

pub(super) fn grant(user: &str) -> Grant {
    Grant::new(name("den"), name(user), SETTINGS)
}

/// Takes a grant through a gate. Each time gives another join.
pub(super) fn applicant(now: Instant, grant: &Grant) -> Applicant {
    let key = Key::from_bytes([1; 32]);
    let (token, gate) = (key.mint(grant, [2; 32]).unwrap(), Gate::new(key, [3; 32]));
    let mut salt = [0; 12];
    salt[..8].copy_from_slice(&now.as_micros().to_le_bytes());
    let (mut dial, mut buffer) = (Dial::new(now, millis(1), salt), [0; MIN_DATAGRAM]);
    loop {
        let len = dial.poll_transmit(now, &token, Identity::default(), &mut buffer).unwrap();
        match gate.handle_datagram(now, None, &(), &buffer[..len]) {
            Knock::Reply(challenge) => drop(dial.handle(now, &token, challenge.as_bytes())),
            Knock::Applicant(applicant) => return applicant,
            other => panic!("{other:?}"),
        }
    }
}

/// Adds a member that is sent the match from its start. A player's seat is its slot.
pub(super) fn add(members: &mut TestMembers, grant: &Grant) -> MemberId {
    let (slot, config) = (members.free_slot().unwrap(), RoomConfig::new());
    let applicant = (&applicant(at(0), grant), ());
    let mut member = Member::new(at(0), applicant, Default::default(), &SETTINGS, &config);
    member.admit(seats(&[slot as u8]), SETTINGS.seats);
    member.start_stream(SyncSource::Start, FrameId(0), FrameId(1));
    members.insert(slot, member).unwrap()
}

pub(super) fn players<const N: usize>() -> (TestMembers, [MemberId; N]) {
    let mut members = Members::new(&mut Heap, 8, 8).unwrap();
    let ids = core::array::from_fn(|index| add(&mut members, &grant(&format!("player-{index}"))));
    (members, ids)
}

/// Has a member report a checkpoint, with a digest that is all `hash`.
pub(super) fn report(members: &mut TestMembers, id: MemberId, frame: u32, hash: u8) {
    let history = members.get_mut(id).unwrap().history_mut().unwrap();
    history.handle_checkpoint(checkpoint(frame, hash), [hash; 16]);
}

pub(super) fn checkpoint(frame: u32, hash: u8) -> Checkpoint {
    Checkpoint { frame: FrameId(frame), hash: hash.into() }
}
