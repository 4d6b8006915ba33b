//! `Debug` for the runner's types, written out so that it asks nothing of the game's.

use core::fmt::{Debug, Formatter, Result};

use fdsync_core::{Memory, Syncable};

use super::{Cue, Device, Guest, Link, Match, MatchBuilder};

impl<S: Syncable, M: Memory> Debug for Match<S, M> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.debug_struct("Match")
            .field("now", &self.now)
            .field("clients", &self.clients())
            .field("agreement", &self.agreement())
            .finish_non_exhaustive()
    }
}

impl<S: Syncable, M: Memory> Debug for MatchBuilder<S, M> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.debug_struct("MatchBuilder").finish_non_exhaustive()
    }
}

impl<S: Syncable> Debug for Guest<S> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.debug_struct("Guest").field("link", &self.link).finish_non_exhaustive()
    }
}

impl<S: Syncable, M: Memory> Debug for Link<'_, S, M> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.debug_struct("Link").field("client", &self.index).finish_non_exhaustive()
    }
}

impl<S: Syncable, M: Memory> Debug for Device<'_, S, M> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.debug_struct("Device").field("client", &self.index).finish_non_exhaustive()
    }
}

impl<S: Syncable, M: Memory> Debug for Cue<'_, S, M> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.debug_struct("Cue").field("now", &self.now).finish_non_exhaustive()
    }
}

#[cfg(feature = "std")]
impl<S: Syncable, M: Memory> Debug for super::PeerLink<'_, S, M> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.debug_struct("PeerLink").finish_non_exhaustive()
    }
}
