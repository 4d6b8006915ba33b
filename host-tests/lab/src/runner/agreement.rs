//! Compares the hash of every confirmed frame across clients.

use core::fmt;

use fdsync_core::{FrameId, Memory, OutOfMemory};

/// How the clients' hashes compare, over all matches so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Agreement {
    /// Frames that were confirmed more than once.
    pub compared: u64,
    /// Those on which any two hashes differed.
    pub differing: u64,
    /// The earliest of those.
    pub first_disagreement: Option<Disagreement>,
}

/// A frame that two clients confirmed with different hashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Disagreement {
    /// Which of the room's matches, counted from 1.
    pub match_number: u32,
    /// The frame.
    pub frame: FrameId,
    /// The client that confirmed it first, and one that contradicted it.
    pub clients: [usize; 2],
    /// Their hashes.
    pub hashes: [u64; 2],
}

impl fmt::Display for Disagreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { match_number, frame, clients: [first, other], hashes } = self;
        write!(f, "clients {first} and {other} differ at frame {} ", frame.0)?;
        write!(f, "of match {match_number}: {:016x} and {:016x}", hashes[0], hashes[1])
    }
}

/// A match's number and a frame of it.
pub(super) type Moment = (u32, FrameId);

/// The first word on a frame.
struct Claim {
    moment: Moment,
    hash: u64,
    client: u16,
    is_compared: bool,
    is_disputed: bool,
}

pub(super) struct Ledger<M: Memory> {
    ring: M::Table<Option<Claim>>,
    pub(super) agreement: Agreement,
}

impl<M: Memory> Ledger<M> {
    pub(super) fn new(memory: &mut M, frames: usize) -> Result<Self, OutOfMemory> {
        Ok(Self { ring: memory.table(frames.max(1), || None)?, agreement: Agreement::default() })
    }

    pub(super) fn record(&mut self, client: usize, moment: Moment, hash: u64) {
        let index = moment.1.0 as usize % self.ring.len();
        match &mut self.ring[index] {
            Some(claim) if claim.moment == moment => self.agreement.compare(claim, client, hash),
            // The client is a whole ring behind, and there is nothing left to compare with.
            Some(claim) if claim.moment > moment => {}
            place => {
                let client = client as u16;
                *place =
                    Some(Claim { moment, hash, client, is_compared: false, is_disputed: false });
            }
        }
    }
}

impl Agreement {
    fn compare(&mut self, claim: &mut Claim, client: usize, hash: u64) {
        self.compared += u64::from(!claim.is_compared);
        claim.is_compared = true;
        if hash == claim.hash || claim.is_disputed {
            return;
        }
        claim.is_disputed = true;
        self.differing += 1;
        if self.first_disagreement.is_none_or(|old| claim.moment < (old.match_number, old.frame)) {
            let (match_number, frame) = claim.moment;
            let (clients, hashes) = ([claim.client.into(), client], [claim.hash, hash]);
            self.first_disagreement = Some(Disagreement { match_number, frame, clients, hashes });
        }
    }
}
