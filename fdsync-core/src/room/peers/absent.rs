//! Without the feature `alloc` a room introduces nobody, so that a firmware has none of that code.

use core::marker::PhantomData;

use super::member::{MemberId, Members};
use crate::link::Entropy;
use crate::memory::Memory;
use crate::violation::Violation;
use crate::wire::notice::PeerInfo;

pub(super) struct PeerDirectory<A>(PhantomData<A>);

impl<A> Default for PeerDirectory<A> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<A> PeerDirectory<A> {
    pub(super) fn enrol(
        &mut self,
        _: MemberId,
        _: &[u8],
        _: &mut Entropy,
    ) -> Result<(), Violation> {
        Ok(())
    }

    pub(super) fn review<M: Memory>(&mut self, _: &mut Members<A, M>) {}

    pub(super) fn introduce(&self, _: MemberId, _: u8) -> Option<PeerInfo<'_>> {
        None
    }
}
