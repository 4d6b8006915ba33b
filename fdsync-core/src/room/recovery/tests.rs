//! Two players who can give a snapshot, and a third who needs one.

use super::*;
use crate::disconnect::Disconnect;
use crate::heap::Heap;
use crate::journal::RoomPhase;
use crate::room::testing::*;
use crate::wire::section::{Cut, Piece};

struct Handover {
    recovery: MemberRecovery<Heap>,
    members: TestMembers,
    donors: [MemberId; 2],
    joiner: MemberId,
}

impl Handover {
    /// The room passes on up to 1,000 bytes, and has just asked the first donor.
    fn new() -> Self {
        let config = RoomConfig::new().with_max_snapshot(1_000);
        let recovery = MemberRecovery::new(&mut Heap, &SETTINGS, &config).unwrap();
        let (mut members, [ann, bob, joiner]) = players();
        for id in [ann, bob] {
            members.get_mut(id).unwrap().history_mut().unwrap().agreed = Some(FrameId(900));
        }
        members.get_mut(joiner).unwrap().lose_state(RoomPhase::Playing);
        let mut handover = Self { recovery, members, donors: [ann, bob], joiner };
        handover.review(0).unwrap();
        assert_eq!(handover.asked(), Some(0));
        handover
    }

    fn review(&mut self, ms: u64) -> Result<(), Unobtainable> {
        self.recovery.transfer.handle_timeout(at(ms), &mut self.members, RoomPhase::Playing);
        let joiner = self.members.get(self.joiner).unwrap();
        if joiner.sync.is_awaiting_state()
            && let Some((source, needed)) =
                self.recovery.choose_source(&self.members, joiner, PLAYING, false)
        {
            self.members.get_mut(self.joiner).unwrap().start_stream(source, needed, needed);
        }
        let kept = crate::journal::KeptState::new(&mut Heap, crate::buffer::BufferSize::exactly(0))
            .unwrap();
        self.recovery.fetch_snapshot(at(ms), &mut self.members, PLAYING, &kept, (false, false))
    }

    fn asked(&self) -> Option<usize> {
        self.donors.iter().position(|&id| self.recovery.transfer.upload_from(id).is_some())
    }

    fn offer(&mut self, donor: usize, is_agreed: bool) {
        let transfer = &mut self.recovery.transfer;
        let offer = (Some((checkpoint(900, 1), [1; 16])), is_agreed);
        transfer.handle_offer(
            &mut self.members,
            (self.donors[donor], transfer.number()),
            offer,
            PLAYING,
        );
    }

    /// Has a donor send ten bytes of `total_len`.
    fn piece(&mut self, ms: u64, donor: usize, index: u32, total_len: u32) {
        let (transfer, cut) = (&mut self.recovery.transfer, Cut { number: 1, piece_len: 10 });
        let piece = Piece { transfer: transfer.number(), total_len, cut, index, bytes: &[0; 10] };
        let piece = (self.donors[donor], piece);
        transfer.handle_piece(at(ms), &mut self.members, piece, RoomPhase::Playing).unwrap();
    }

    fn is_downloading(&self) -> bool {
        self.members.get(self.joiner).unwrap().sync.is_downloading()
    }
}

#[test]
fn a_snapshot_is_passed_on_before_all_of_it_has_arrived() {
    let mut handover = Handover::new();
    handover.offer(0, true);
    handover.piece(1, 0, 0, 30);
    handover.review(1).unwrap();
    let joiner = handover.members.get(handover.joiner).unwrap();
    let block = handover.recovery.transfer.block_for(joiner.role).unwrap();
    assert_eq!(([0, 1].map(|index| block.has(index, 10)), block.bytes.len()), ([true, false], 30));
    assert_eq!(joiner.sync.stream().unwrap().needed, FrameId(901));
}

#[test]
fn an_offer_that_nobody_vouches_for_has_the_next_donor_asked() {
    let mut handover = Handover::new();
    handover.offer(0, false);
    handover.review(1).unwrap();
    assert_eq!((handover.asked(), handover.is_downloading()), (Some(1), false));
}

#[test]
fn a_donor_may_leave_only_once_its_snapshot_is_whole() {
    for (total_len, asked, is_downloading) in [(10, 0, true), (20, 1, false)] {
        let mut handover = Handover::new();
        handover.offer(0, true);
        handover.piece(1, 0, 0, total_len);
        handover.review(1).unwrap();
        handover.members.get_mut(handover.donors[0]).unwrap().dismiss(Disconnect::Left);
        handover.review(2).unwrap();
        assert_eq!((handover.asked(), handover.is_downloading()), (Some(asked), is_downloading));
    }
}

#[test]
fn a_trickle_is_borne_only_from_the_last_donor() {
    let mut handover = Handover::new();
    let mut sent = [0; 2];
    for ms in (500..20_000).step_by(500) {
        let donor = handover.asked().unwrap();
        handover.piece(ms, donor, sent[donor], 1_000);
        sent[donor] += 1;
        handover.review(ms).unwrap();
    }
    assert!(sent[0] < 5, "{sent:?}");
    assert_eq!((handover.asked(), handover.recovery.transfer.number()), (Some(1), 2));
}

#[test]
fn a_snapshot_is_too_large_only_if_every_donor_says_so() {
    let mut handover = Handover::new();
    handover.piece(1, 0, 0, 5_000);
    assert_eq!(handover.review(1), Ok(()));
    // The second is silent. Both get a rest, and another chance.
    assert_eq!((handover.review(5_000), handover.asked()), (Ok(()), None));
    handover.review(5_200).unwrap();
    handover.piece(5_201, 0, 0, 5_000);
    handover.review(5_201).unwrap();
    handover.piece(5_202, 1, 0, 5_000);
    assert_eq!(handover.review(5_202), Err(Unobtainable::TooLarge));
}

#[test]
fn a_snapshot_that_was_found_bad_is_not_sent_again() {
    let mut handover = Handover::new();
    handover.offer(0, true);
    handover.review(1).unwrap();
    let joiner = handover.members.get_mut(handover.joiner).unwrap();
    handover.recovery.transfer.handle_complaint(joiner, 1, RoomPhase::Playing);
    handover.review(2).unwrap();
    assert_eq!((handover.asked(), handover.is_downloading()), (Some(1), false));
}

#[test]
fn whoever_gets_the_slot_of_a_donor_is_not_taken_for_it() {
    let mut handover = Handover::new();
    handover.members.remove(handover.donors[0]).unwrap();
    let newcomer = add(&mut handover.members, &grant("dee"));
    assert_eq!(newcomer.slot(), handover.donors[0].slot());
    assert!(handover.recovery.transfer.upload_from(newcomer).is_none());
    handover.review(1).unwrap();
    assert_eq!(handover.asked(), Some(1));
}
