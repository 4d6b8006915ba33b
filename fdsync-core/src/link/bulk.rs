//! Moves one large block of bytes in pieces, which may arrive in any order.

use crate::time::{Instant, Span, millis};
use crate::wire::section::{Piece, PiecesAck};

/// How many pieces may be on their way: as many as one acknowledgement can speak of.
const WINDOW: u32 = u128::BITS;
/// A block of up to this many pieces is sent twice at once, which is quicker than any resend.
const SMALL: u32 = 2;
/// Until it is acknowledged it is then repeated, since both copies may overtake its announcement.
const SMALL_RETRY: Span = millis(10);
const ACK_EVERY: u8 = 4;
const ACK_DELAY: Span = millis(15);

/// The length of every piece but the last, for datagrams of this size.
pub(crate) fn piece_len(max_datagram: usize) -> usize {
    max_datagram - 60
}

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
    pub(crate) piece_len: usize,
}

impl Block<'_> {
    fn pieces(&self) -> u32 {
        self.bytes.len().div_ceil(self.piece_len) as u32
    }

    pub(super) fn is_small(&self) -> bool {
        self.pieces() <= SMALL
    }

    fn available_pieces(&self) -> u32 {
        if self.available >= self.bytes.len() {
            self.pieces()
        } else {
            (self.available / self.piece_len) as u32
        }
    }
}

pub(crate) struct Sender {
    acked: PiecesAck,
    /// The first piece that has never been sent.
    next: u32,
    /// The pieces to look through for ones to send again.
    sweep: core::ops::Range<u32>,
    /// The pieces before this one had been sent, and are overdue at this time.
    watch: Option<(u32, Instant)>,
}

impl Sender {
    pub(crate) fn new(transfer: u8) -> Self {
        Self {
            acked: PiecesAck { transfer, ..PiecesAck::default() },
            next: 0,
            sweep: 0..0,
            watch: None,
        }
    }

    pub(crate) fn transfer(&self) -> u8 {
        self.acked.transfer
    }

    pub(crate) fn is_done(&self, block: Block) -> bool {
        block.pieces() > 0 && self.acked.first_missing >= block.pieces()
    }

    pub(crate) fn handle_ack(&mut self, ack: PiecesAck) {
        if ack.transfer == self.acked.transfer && ack.first_missing <= self.next {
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

    fn has_new(&self, block: Block) -> bool {
        self.next < block.available_pieces().min(self.acked.first_missing + WINDOW)
    }

    /// When there is something to send.
    pub(crate) fn due(&self, block: Block) -> Option<Instant> {
        if self.resend().is_some() || self.has_new(block) {
            return Some(Instant::ZERO);
        }
        self.watch.map(|(_, overdue)| overdue)
    }

    /// The piece to send now. `patience` is how long its acknowledgement may take.
    pub(crate) fn next_piece<'a>(
        &mut self,
        now: Instant,
        patience: Span,
        block: Block<'a>,
    ) -> Option<Piece<'a>> {
        if let Some((sent, _)) = self.watch.take_if(|&mut (_, overdue)| now >= overdue) {
            self.sweep = self.acked.first_missing..sent;
        }
        let index = if let Some(index) = self.resend() {
            // The wait for an answer starts again with each piece of a sweep.
            (self.sweep.start, self.watch) = (index + 1, None);
            Some(index)
        } else if self.has_new(block) {
            self.next += 1;
            if self.next == block.pieces() && block.is_small() {
                self.sweep = 0..self.next;
            }
            Some(self.next - 1)
        } else {
            None
        };
        let patience = if block.is_small() { patience.min(SMALL_RETRY) } else { patience };
        if self.acked.first_missing < self.next {
            self.watch.get_or_insert((self.next, now + patience + ACK_DELAY));
        }
        Some(Piece {
            transfer: self.acked.transfer,
            total_len: block.bytes.len() as u32,
            index: index?,
            bytes: block.bytes.chunks(block.piece_len).nth(index? as usize)?,
        })
    }
}

/// The block is larger than the buffer for it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct TooLarge;

pub(crate) struct Receiver {
    arrived: PiecesAck,
    piece_len: usize,
    total_len: Option<usize>,
    unacknowledged: u8,
    ack_due: Option<Instant>,
}

impl Receiver {
    pub(crate) fn new(transfer: u8, piece_len: usize) -> Self {
        let arrived = PiecesAck { transfer, ..PiecesAck::default() };
        Self { arrived, piece_len, total_len: None, unacknowledged: 0, ack_due: None }
    }

    pub(crate) fn transfer(&self) -> u8 {
        self.arrived.transfer
    }

    pub(crate) fn handle_piece(
        &mut self,
        now: Instant,
        piece: Piece,
        buffer: &mut [u8],
    ) -> Result<(), TooLarge> {
        if piece.transfer != self.arrived.transfer || piece.total_len == 0 {
            return Ok(());
        }
        let total_len = *self.total_len.get_or_insert(piece.total_len as usize);
        let block = buffer.get_mut(..total_len).ok_or(TooLarge)?;
        let place = block.chunks_mut(self.piece_len).nth(piece.index as usize);
        let bit = piece.index.checked_sub(self.arrived.first_missing).filter(|&bit| bit < WINDOW);
        if let Some((place, bit)) = place.filter(|place| place.len() == piece.bytes.len()).zip(bit)
        {
            place.copy_from_slice(piece.bytes);
            self.arrived.arrived |= 1 << bit;
            let whole = self.arrived.arrived.trailing_ones();
            self.arrived.first_missing += whole;
            self.arrived.arrived = self.arrived.arrived.unbounded_shr(whole);
        }
        self.acknowledge_again(now);
        Ok(())
    }

    pub(crate) fn acknowledge_again(&mut self, now: Instant) {
        self.unacknowledged = self.unacknowledged.saturating_add(1);
        let due = if self.unacknowledged >= ACK_EVERY { now } else { now + ACK_DELAY };
        self.ack_due = Some(self.ack_due.map_or(due, |earlier| earlier.min(due)));
    }

    /// How many bytes from the start have arrived, and how many there are.
    pub(crate) fn progress(&self) -> (usize, usize) {
        let total = self.total_len.unwrap_or(0);
        ((self.arrived.first_missing as usize * self.piece_len).min(total), total)
    }

    /// What has arrived in `buffer` so far.
    pub(crate) fn block<'a>(&self, buffer: &'a [u8]) -> Block<'a> {
        let (available, total) = self.progress();
        Block {
            bytes: buffer.get(..total).unwrap_or_default(),
            available,
            piece_len: self.piece_len,
        }
    }

    /// The block's length, once all of it has arrived.
    pub(crate) fn complete_len(&self) -> Option<usize> {
        self.total_len.filter(|&len| self.arrived.first_missing as usize * self.piece_len >= len)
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
        fn a_block_arrives_whole_through_loss_and_reordering(len in 1..60_000usize, loss in 0..50u32, seed: u64) {
            let mut rng = Rng::new(seed);
            let bytes: Vec<u8> = (0..len).map(|_| rng.next_u32() as u8).collect();
            let block = Block { bytes: &bytes, available: len, piece_len: 140 };
            let (mut sender, mut receiver) = (Sender::new(3), Receiver::new(3, 140));
            let mut buffer = vec![0; 60_000];

            let mut now = Instant::ZERO;
            while !sender.is_done(block) {
                now += millis(10);
                prop_assert!(now.as_micros() < 30_000_000, "stuck");
                prop_assert!(sender.due(block).is_some(), "nothing would wake the sender");
                let mut pieces: Vec<_> = (0..8).filter_map(|_| sender.next_piece(now, millis(30), block)).collect();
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
        let piece = Piece { transfer: 0, total_len: 101, index: 0, bytes: &[0; 50] };
        assert_eq!(
            Receiver::new(0, 50).handle_piece(Instant::ZERO, piece, &mut [0; 100]),
            Err(TooLarge)
        );
    }
}
