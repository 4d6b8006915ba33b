//! Moves one large block of bytes in pieces, which may arrive in any order.

use crate::time::{Instant, Span, millis};
use crate::wire::section::{Cut, Piece, PiecesAck};

/// How many pieces may be on their way: as many as one acknowledgement can speak of.
const WINDOW: u32 = u128::BITS;
/// A piece counts as lost once one so far after it has arrived. Jitter seldom does that.
const OVERTAKEN_BY: u32 = 32;
/// A block of up to this many pieces is sent twice at once, which is quicker than any resend.
const SMALL: usize = 2;
/// Until it is acknowledged it is then repeated, since both copies may overtake its announcement.
const SMALL_RETRY: Span = millis(10);
/// More than the largest block has of the shortest pieces.
const MAX_PIECES: u32 = 1 << 20;
const ACK_EVERY: u8 = 4;
const ACK_DELAY: Span = millis(15);

impl PiecesAck {
    fn has(&self, index: u32) -> bool {
        index
            .checked_sub(self.first_missing)
            .is_none_or(|bit| self.arrived.unbounded_shr(bit) & 1 != 0)
    }
}

/// A block of which the first `available` bytes can be sent, so that a relay need not have it all.
#[derive(Clone, Copy)]
pub(crate) struct Block<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) available: usize,
}

impl Block<'_> {
    pub(super) fn is_small(&self, piece_len: usize) -> bool {
        self.bytes.len() <= SMALL * piece_len
    }
}

pub(crate) struct Sender {
    piece_len: usize,
    acked: PiecesAck,
    /// The first piece that has never been sent.
    next: u32,
    /// The pieces to look through for ones to send again.
    sweep: core::ops::Range<u32>,
    /// The pieces before this one had been sent, and are overdue at this time.
    watch: Option<(u32, Instant)>,
    /// The pieces before this one are not sent again for having been overtaken.
    repaired: u32,
}

impl Sender {
    pub(crate) fn new(transfer: u8) -> Self {
        Self {
            piece_len: 0,
            acked: PiecesAck { transfer, ..PiecesAck::default() },
            next: 0,
            sweep: 0..0,
            watch: None,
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
        self.acked.first_missing as usize * self.piece_len
    }

    /// Goes on from the first byte that is missing, in pieces of another length.
    pub(super) fn cut_to(&mut self, piece_len: usize) {
        if piece_len != self.piece_len {
            let first_missing = (self.delivered() / piece_len) as u32;
            let cut = self.acked.cut.wrapping_add(1);
            let acked = PiecesAck { cut, first_missing, arrived: 0, ..self.acked };
            *self = Self { piece_len, acked, next: first_missing, ..Self::new(acked.transfer) };
        }
    }

    pub(crate) fn handle_ack(&mut self, ack: PiecesAck) {
        if (ack.transfer, ack.cut) == (self.acked.transfer, self.acked.cut) {
            // What arrived in an earlier cut need not be sent again.
            self.next = self.next.max(ack.first_missing.min(MAX_PIECES));
            let ack = PiecesAck { first_missing: ack.first_missing.min(MAX_PIECES), ..ack };
            match ack.first_missing.checked_sub(self.acked.first_missing) {
                Some(moved) => {
                    let arrived = ack.arrived | self.acked.arrived.unbounded_shr(moved);
                    self.acked = PiecesAck { arrived, ..ack };
                }
                None => return,
            }
            self.watch.take_if(|&mut (sent, _)| ack.first_missing >= self.next.max(sent));
        }
    }

    fn resend(&self) -> Option<u32> {
        self.sweep.clone().find(|&index| !self.acked.has(index))
    }

    /// A lost piece that would hold up the window if it waited for the sweep.
    fn overtaken(&self, block: Block) -> Option<u32> {
        if block.bytes.len() <= WINDOW as usize * self.piece_len {
            return None;
        }
        let PiecesAck { first_missing, arrived, .. } = self.acked;
        let end = first_missing + (WINDOW - arrived.leading_zeros()).saturating_sub(OVERTAKEN_BY);
        (self.repaired.max(first_missing)..end.min(self.next)).find(|&index| !self.acked.has(index))
    }

    fn has_new(&self, block: Block) -> bool {
        let start = self.next as usize * self.piece_len;
        let end = (start + self.piece_len.max(1)).min(block.bytes.len());
        start < end && end <= block.available && self.next < self.acked.first_missing + WINDOW
    }

    /// When there is something to send.
    pub(crate) fn due(&self, block: Block) -> Option<Instant> {
        if self.resend().or_else(|| self.overtaken(block)).is_some() || self.has_new(block) {
            return Some(Instant::ZERO);
        }
        self.watch.map(|(_, overdue)| overdue)
    }

    /// The piece to send now. `patience` is how long its acknowledgement may take. With nothing
    /// new to send, what is missing goes `tries` times in that long, or the last few pieces of each
    /// window would take a round trip for each loss.
    pub(crate) fn next_piece<'a>(
        &mut self,
        now: Instant,
        (patience, tries): (Span, u32),
        block: Block<'a>,
    ) -> Option<Piece<'a>> {
        if let Some((sent, _)) = self.watch.take_if(|&mut (_, overdue)| now >= overdue) {
            self.sweep = self.acked.first_missing..sent;
        }
        let is_small = block.is_small(self.piece_len);
        let index = if let Some(index) = self.resend() {
            // The wait for an answer starts again with each piece of a sweep.
            (self.sweep.start, self.watch) = (index + 1, None);
            Some(index)
        } else if let Some(index) = self.overtaken(block) {
            self.repaired = index + 1;
            Some(index)
        } else if self.has_new(block) {
            self.next += 1;
            if is_small && self.next as usize * self.piece_len >= block.bytes.len() {
                self.sweep = 0..self.next;
            }
            Some(self.next - 1)
        } else {
            None
        };
        let patience = if is_small { patience.min(SMALL_RETRY) } else { patience };
        let patience = (patience + ACK_DELAY) / if self.has_new(block) { 1 } else { tries };
        if self.acked.first_missing < self.next {
            self.watch.get_or_insert((self.next, now + patience));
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
    arrived: PiecesAck,
    piece_len: usize,
    /// How many bytes from the start have arrived.
    whole: usize,
    total_len: Option<usize>,
    unacknowledged: u8,
    ack_due: Option<Instant>,
}

impl Receiver {
    pub(crate) fn new(transfer: u8) -> Self {
        let arrived = PiecesAck { transfer, ..PiecesAck::default() };
        Self { arrived, piece_len: 0, whole: 0, total_len: None, unacknowledged: 0, ack_due: None }
    }

    pub(crate) fn transfer(&self) -> u8 {
        self.arrived.transfer
    }

    /// Returns how many of its bytes are new.
    pub(crate) fn handle_piece(
        &mut self,
        now: Instant,
        piece: Piece,
        buffer: &mut [u8],
    ) -> Result<usize, TooLarge> {
        if piece.transfer != self.arrived.transfer || piece.total_len == 0 {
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
        let bit = piece.index.checked_sub(self.arrived.first_missing);
        let bit = bit.filter(|&bit| bit < WINDOW && !self.arrived.has(piece.index));
        let Some((place, bit)) = place.zip(bit) else { return Ok(0) };
        place.copy_from_slice(piece.bytes);
        self.arrived.arrived |= 1 << bit;
        let pieces = self.arrived.arrived.trailing_ones();
        self.arrived.first_missing += pieces;
        self.arrived.arrived = self.arrived.arrived.unbounded_shr(pieces);
        let end = self.arrived.first_missing as usize * self.piece_len;
        self.whole = self.whole.max(end.min(total_len));
        Ok(piece.bytes.len())
    }

    /// Acknowledges a piece of a block that is complete, whose buffer may have another use by now.
    pub(crate) fn handle_late_piece(&mut self, now: Instant, piece: Piece) {
        if piece.transfer == self.arrived.transfer && self.follow(piece.cut) {
            self.acknowledge_again(now);
        }
    }

    /// Changes over to a newer cut. Returns whether `cut` is the one in use.
    fn follow(&mut self, cut: Cut) -> bool {
        let is_newer =
            self.piece_len == 0 || cut.number.wrapping_sub(self.arrived.cut).cast_signed() > 0;
        if is_newer && cut.piece_len > 0 {
            self.piece_len = cut.piece_len.into();
            let first_missing = match self.complete_len() {
                Some(len) => len.div_ceil(self.piece_len),
                None => self.whole / self.piece_len,
            } as u32;
            self.arrived = PiecesAck { cut: cut.number, first_missing, arrived: 0, ..self.arrived };
        }
        self.piece_len > 0
            && (cut.number, cut.piece_len.into()) == (self.arrived.cut, self.piece_len)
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
    pub(crate) fn block<'a>(&self, buffer: &'a [u8]) -> Block<'a> {
        let (available, total) = self.progress();
        Block { bytes: buffer.get(..total).unwrap_or_default(), available }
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
        self.ack_due.take().map(|_| self.arrived)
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
            let block = Block { bytes: &bytes, available: len };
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
