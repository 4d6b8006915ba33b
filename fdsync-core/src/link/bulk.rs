//! Moves one large block of bytes in pieces, which may arrive in any order.

use core::ops::Range;

use crate::time::{Instant, Span, millis};
use crate::wire::piece_set::{PieceSet, WINDOW};
use crate::wire::section::{Cut, Piece, PiecesAck};

/// A piece counts as lost once one so far after it has arrived. Jitter seldom does that.
const OVERTAKEN_BY: u32 = 16;
/// A block of up to this many pieces is sent twice at once, which is quicker than any resend.
const SMALL: usize = 2;
/// Until it is acknowledged it is then repeated, since both copies may overtake its announcement.
const SMALL_RETRY: Span = millis(10);
/// More than the largest block has of the shortest pieces.
const MAX_PIECES: u32 = 1 << 20;
const ACK_EVERY: u8 = 4;
const ACK_DELAY: Span = millis(15);

#[derive(Clone, Copy)]
pub(crate) struct Block<'a> {
    pub(crate) bytes: &'a [u8],
    /// A relay passes each part on as it comes, so that one lost piece holds up no other.
    arriving: Option<&'a Receiver>,
}

impl<'a> Block<'a> {
    pub(crate) fn whole(bytes: &'a [u8]) -> Self {
        Self { bytes, arriving: None }
    }

    /// How many pieces of this length there are, up to the last that can be sent.
    fn reach(&self, piece_len: usize) -> u32 {
        let end = self.arriving.map_or(usize::MAX, |it| it.furthest).min(self.bytes.len());
        end.div_ceil(piece_len.max(1)) as u32
    }

    pub(crate) fn has(&self, index: u32, piece_len: usize) -> bool {
        let start = index as usize * piece_len;
        self.arriving
            .is_none_or(|it| it.has(start..(start + piece_len.max(1)).min(self.bytes.len())))
    }

    pub(super) fn is_small(&self, piece_len: usize) -> bool {
        self.bytes.len() <= SMALL * piece_len
    }
}

pub(crate) struct Sender {
    piece_len: usize,
    acked: PiecesAck,
    sent: PieceSet,
    /// No piece from this one on has been sent.
    next: u32,
    /// The pieces to look through for ones to send again.
    sweep: Range<u32>,
    /// The pieces before this one had been sent, and are overdue at this time.
    watch: Option<(u32, Instant)>,
    /// The pieces before this one count as lost if they are missing, since later ones have arrived.
    overtaken: u32,
    /// Those before this one have been sent again for that.
    repaired: u32,
}

impl Sender {
    pub(crate) fn new(transfer: u8) -> Self {
        Self {
            piece_len: 0,
            acked: PiecesAck { transfer, ..PiecesAck::default() },
            sent: PieceSet::default(),
            next: 0,
            sweep: 0..0,
            watch: None,
            overtaken: 0,
            repaired: 0,
        }
    }

    pub(crate) fn transfer(&self) -> u8 {
        self.acked.transfer
    }

    pub(crate) fn is_done(&self, block: Block) -> bool {
        !block.bytes.is_empty() && self.delivered() >= block.bytes.len()
    }

    fn delivered(&self) -> usize {
        self.first_missing() as usize * self.piece_len
    }

    fn first_missing(&self) -> u32 {
        self.acked.arrived.first_missing()
    }

    /// Goes on from the first byte that is missing, in pieces of another length.
    pub(super) fn cut_to(&mut self, piece_len: usize) {
        if piece_len != self.piece_len {
            let first_missing = (self.delivered() / piece_len) as u32;
            let cut = self.acked.cut.wrapping_add(1);
            let sent = PieceSet::all_before(first_missing);
            let acked = PiecesAck { cut, arrived: sent, ..self.acked };
            *self =
                Self { piece_len, acked, sent, next: first_missing, ..Self::new(acked.transfer) };
        }
    }

    pub(crate) fn handle_ack(&mut self, ack: PiecesAck) {
        let first_missing = ack.arrived.first_missing();
        if (ack.transfer, ack.cut) != (self.acked.transfer, self.acked.cut)
            || first_missing > MAX_PIECES
        {
            return;
        }
        self.acked.arrived.merge(&ack.arrived);
        // What arrived in an earlier cut need not be sent again.
        if first_missing > self.sent.first_missing() {
            self.sent = ack.arrived;
        }
        self.next = self.next.max(first_missing);
        if let Some(newest) = (self.overtaken..self.next).rfind(|&it| ack.arrived.contains(it)) {
            self.overtaken = self.overtaken.max(newest.saturating_sub(OVERTAKEN_BY));
        }
        self.repaired = self.repair().unwrap_or(self.overtaken.max(self.repaired));
        self.watch.take_if(|_| first_missing >= self.next);
    }

    /// The first of the pieces that was sent and has not arrived.
    fn first_lacking(&self, pieces: Range<u32>) -> Option<u32> {
        let mut pieces = pieces.start.max(self.first_missing())..pieces.end;
        pieces.find(|&index| !self.acked.arrived.contains(index) && self.sent.contains(index))
    }

    fn resend(&self) -> Option<u32> {
        self.first_lacking(self.sweep.clone())
    }

    fn repair(&self) -> Option<u32> {
        self.first_lacking(self.repaired..self.overtaken)
    }

    /// Whether nothing new can go until what is missing has arrived.
    fn is_at_end(&self, block: Block) -> bool {
        self.sent.first_missing() as usize * self.piece_len >= block.bytes.len()
            || self.next >= self.first_missing() + WINDOW
    }

    /// The first piece that has never been sent, and can be.
    fn fresh(&self, block: Block) -> Option<u32> {
        let end = block.reach(self.piece_len).min(self.first_missing() + WINDOW);
        (self.sent.first_missing()..end)
            .find(|&index| !self.sent.contains(index) && block.has(index, self.piece_len))
    }

    /// When there is something to send.
    pub(crate) fn due(&self, block: Block) -> Option<Instant> {
        if self.resend().or_else(|| self.repair()).or_else(|| self.fresh(block)).is_some() {
            return Some(Instant::ZERO);
        }
        self.watch.map(|(_, overdue)| overdue)
    }

    /// The piece to send now. `patience` is how long its acknowledgement may take. At the
    /// end, what is missing goes `tries` times in that long, or the last few pieces
    /// would take a round trip for each loss.
    pub(crate) fn next_piece<'a>(
        &mut self,
        now: Instant,
        (patience, tries): (Span, u32),
        block: Block<'a>,
    ) -> Option<Piece<'a>> {
        if let Some((sent, _)) = self.watch.take_if(|&mut (_, overdue)| now >= overdue) {
            self.sweep = self.first_missing()..sent;
        }
        let is_small = block.is_small(self.piece_len);
        let index = if let Some(index) = self.resend() {
            // The wait for an answer starts again with each piece of a sweep.
            (self.sweep.start, self.watch) = (index + 1, None);
            self.repaired = self.repaired.max(index + 1);
            Some(index)
        } else if let Some(index) = self.repair() {
            self.repaired = index + 1;
            Some(index)
        } else if let Some(index) = self.fresh(block) {
            self.sent.insert(index);
            self.next = self.next.max(index + 1);
            if is_small && self.is_at_end(block) {
                self.sweep = 0..self.next;
            }
            Some(index)
        } else {
            None
        };
        let patience = if is_small { patience.min(SMALL_RETRY) } else { patience };
        let patience =
            (patience + ACK_DELAY) / if self.is_at_end(block) { tries.max(2) } else { 1 };
        if self.first_missing() < self.next {
            // While new pieces follow, a first loss shows in that it is overtaken.
            let is_flowing = self.next > self.repaired && self.repaired > self.first_missing();
            let end = if is_flowing && !self.is_at_end(block) { self.repaired } else { self.next };
            let overdue = self.watch.get_or_insert((end, now + patience));
            overdue.1 = overdue.1.min(now + patience);
        }
        Some(Piece {
            transfer: self.acked.transfer,
            total_len: block.bytes.len() as u32,
            cut: Cut { number: self.acked.cut, piece_len: self.piece_len as u16 },
            index: index?,
            bytes: block.bytes.chunks(self.piece_len.max(1)).nth(index? as usize)?,
        })
    }
}

/// The block is larger than the buffer for it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct TooLarge;

pub(crate) struct Receiver {
    ack: PiecesAck,
    piece_len: usize,
    /// How many bytes from the start have arrived.
    whole: usize,
    /// Where the last piece ends that has.
    furthest: usize,
    total_len: Option<usize>,
    unacknowledged: u8,
    ack_due: Option<Instant>,
}

impl Receiver {
    pub(crate) fn new(transfer: u8) -> Self {
        let ack = PiecesAck { transfer, ..PiecesAck::default() };
        Self {
            ack,
            piece_len: 0,
            whole: 0,
            furthest: 0,
            total_len: None,
            unacknowledged: 0,
            ack_due: None,
        }
    }

    pub(crate) fn transfer(&self) -> u8 {
        self.ack.transfer
    }

    /// Returns how many of its bytes are new.
    pub(crate) fn handle_piece(
        &mut self,
        now: Instant,
        piece: Piece,
        buffer: &mut [u8],
    ) -> Result<usize, TooLarge> {
        if piece.transfer != self.ack.transfer || piece.total_len == 0 {
            return Ok(0);
        }
        let total_len = *self.total_len.get_or_insert(piece.total_len as usize);
        let block = buffer.get_mut(..total_len).ok_or(TooLarge)?;
        if !self.follow(piece.cut) {
            return Ok(0);
        }
        self.acknowledge_again(now);
        let place = block.chunks_mut(self.piece_len).nth(piece.index as usize);
        let place = place.filter(|place| place.len() == piece.bytes.len());
        let Some(place) = place.filter(|_| self.ack.arrived.insert(piece.index)) else {
            return Ok(0);
        };
        place.copy_from_slice(piece.bytes);
        let end = self.ack.arrived.first_missing() as usize * self.piece_len;
        self.whole = self.whole.max(end.min(total_len));
        self.furthest = self.furthest.max((piece.index as usize + 1) * self.piece_len);
        Ok(piece.bytes.len())
    }

    /// Acknowledges a piece of a block that is complete, whose buffer may have another use by now.
    pub(crate) fn handle_late_piece(&mut self, now: Instant, piece: Piece) {
        if piece.transfer == self.ack.transfer && self.follow(piece.cut) {
            self.acknowledge_again(now);
        }
    }

    /// Changes over to a newer cut. Returns whether `cut` is the one in use.
    fn follow(&mut self, cut: Cut) -> bool {
        let is_newer =
            self.piece_len == 0 || cut.number.wrapping_sub(self.ack.cut).cast_signed() > 0;
        if is_newer && cut.piece_len > 0 {
            self.piece_len = cut.piece_len.into();
            let first_missing = match self.complete_len() {
                Some(len) => len.div_ceil(self.piece_len),
                None => self.whole / self.piece_len,
            } as u32;
            (self.ack.cut, self.ack.arrived) = (cut.number, PieceSet::all_before(first_missing));
        }
        self.piece_len > 0 && (cut.number, cut.piece_len.into()) == (self.ack.cut, self.piece_len)
    }

    fn acknowledge_again(&mut self, now: Instant) {
        self.unacknowledged = self.unacknowledged.saturating_add(1);
        let due = if self.unacknowledged >= ACK_EVERY { now } else { now + ACK_DELAY };
        self.ack_due = Some(self.ack_due.map_or(due, |earlier| earlier.min(due)));
    }

    /// How many bytes from the start have arrived, and how many there are.
    pub(crate) fn progress(&self) -> (usize, usize) {
        (self.whole, self.total_len.unwrap_or(0))
    }

    /// What has arrived in `buffer` so far.
    pub(crate) fn block<'a>(&'a self, buffer: &'a [u8]) -> Block<'a> {
        Block { bytes: buffer.get(..self.progress().1).unwrap_or_default(), arriving: Some(self) }
    }

    fn has(&self, bytes: Range<usize>) -> bool {
        let piece_len = self.piece_len.max(1);
        let mut pieces = bytes.start / piece_len..bytes.end.div_ceil(piece_len);
        bytes.end <= self.whole || pieces.all(|index| self.ack.arrived.contains(index as u32))
    }

    /// The block's length, once all of it has arrived.
    pub(crate) fn complete_len(&self) -> Option<usize> {
        self.total_len.filter(|&len| self.whole >= len)
    }

    pub(crate) fn ack_due(&self) -> Option<Instant> {
        self.ack_due
    }

    pub(crate) fn take_ack(&mut self) -> Option<PiecesAck> {
        self.unacknowledged = 0;
        self.ack_due.take().map(|_| self.ack)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::math::Rng;
    use crate::seeded_cases;

    proptest! {
        #![proptest_config(seeded_cases(48))]

        #[test]
        fn a_block_arrives_whole_through_loss_reordering_and_changes_of_size(len in 1..60_000usize, loss in 0..50u32, seed: u64) {
            let mut rng = Rng::new(seed);
            let bytes: Vec<u8> = (0..len).map(|_| rng.next_u32() as u8).collect();
            let block = Block::whole(&bytes);
            let (mut sender, mut receiver) = (Sender::new(3), Receiver::new(3));
            let mut buffer = vec![0; 60_000];

            let mut now = Instant::ZERO;
            while !sender.is_done(block) {
                now += millis(10);
                prop_assert!(now.as_micros() < 30_000_000, "stuck");
                prop_assert!(sender.due(block).is_some(), "nothing would wake the sender");
                if now == Instant::ZERO + millis(10) || rng.chance(1, 20) {
                    sender.cut_to(*rng.pick(&[140, 468, 1140]).unwrap());
                }
                let mut pieces: Vec<_> = (0..8).filter_map(|_| sender.next_piece(now, (millis(30), 1 + loss / 20), block)).collect();
                rng.shuffle(&mut pieces);
                for piece in pieces.into_iter().filter(|_| !rng.chance(loss, 100)) {
                    receiver.handle_piece(now, piece, &mut buffer).unwrap();
                }
                if let Some(ack) = receiver.take_ack().filter(|_| !rng.chance(loss, 100)) {
                    sender.handle_ack(ack);
                }
            }
            prop_assert_eq!(receiver.complete_len(), Some(len));
            prop_assert_eq!(&buffer[..len], &bytes[..]);
        }
    }

    proptest! {
        #![proptest_config(seeded_cases(24))]

        #[test]
        fn a_relay_passes_on_only_what_it_has(len in 1..200_000usize, loss in 0..40u32, seed: u64) {
            let mut rng = Rng::new(seed);
            let bytes: Vec<u8> = (0..len).map(|_| rng.next_u32() as u8).collect();
            let (mut first, mut second) = (Sender::new(3), Sender::new(3));
            let (mut relay, mut receiver) = (Receiver::new(3), Receiver::new(3));
            let (mut relayed, mut received) = (vec![0; len], vec![0; len]);
            let mut hop = |now, sender: &mut Sender, block: Block, to: &mut Receiver, buffer: &mut [u8]| {
                if sender.piece_len == 0 || rng.chance(1, 50) {
                    sender.cut_to(*rng.pick(&[140, 468, 1140]).unwrap());
                }
                for _ in 0..12 {
                    let piece = sender.due(block).filter(|&due| now >= due).and_then(|_| sender.next_piece(now, (millis(30), 1), block));
                    if let Some(piece) = piece.filter(|_| !rng.chance(loss, 100)) {
                        to.handle_piece(now, piece, buffer).unwrap();
                    }
                }
                to.take_ack().filter(|_| !rng.chance(loss, 100)).inspect(|&ack| sender.handle_ack(ack));
            };
            let mut now = Instant::ZERO;
            while receiver.complete_len().is_none() {
                now += millis(10);
                prop_assert!(now.as_micros() < 60_000_000, "stuck");
                hop(now, &mut first, Block::whole(&bytes), &mut relay, &mut relayed);
                hop(now, &mut second, relay.block(&relayed), &mut receiver, &mut received);
            }
            prop_assert_eq!(received, bytes);
        }
    }

    #[test]
    fn a_block_larger_than_the_buffer_is_refused_at_its_first_piece() {
        let piece = Piece {
            transfer: 0,
            total_len: 101,
            cut: Cut { number: 1, piece_len: 50 },
            index: 0,
            bytes: &[0; 50],
        };
        assert_eq!(
            Receiver::new(0).handle_piece(Instant::ZERO, piece, &mut [0; 100]),
            Err(TooLarge)
        );
    }
}
