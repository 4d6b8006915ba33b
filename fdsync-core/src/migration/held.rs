//! The room of a node that leads. Its storage is the log, and its lease the node's.

use alloc::vec::Vec;
use core::net::SocketAddr;

use super::config::{MigrationConfig, MigrationError};
use super::election::FIRST_TERM;
use super::log::StoredPart;
use super::node::RaftNode;
use crate::heap::Heap;
use crate::ids::Name;
use crate::link::Entropy;
use crate::link::gate::{Applicant, Reply};
use crate::loopback::PeerAddr;
use crate::room::Host;
use crate::schema::Schema;
use crate::settings::RoomSettings;
use crate::store::{LoadError, StorageFault, StoreSize, WriteFailure, WriteKind};
use crate::time::{Instant, Span, secs};
use crate::violation::Full;
use crate::wire::datagram::Datagram;

const RETURN_GRACE: Span = secs(30);

pub(super) struct HeldRoom {
    pub(super) host: Host<PeerAddr<SocketAddr>, Heap>,
    pub(super) term: u32,
    held_back: Option<Name>,
    /// Until then a token that the last holder had let in does not expire.
    returns_until: Instant,
    store: PendingWrite,
    journal: PendingWrite,
    /// Nothing without a disk. Otherwise whether that has what the log has of the store.
    is_disk_current: Option<bool>,
    /// Once the room is suspended, whether the log has a journal from after that.
    pub(super) has_final_journal: Option<bool>,
}

enum PendingWrite {
    None,
    /// The disk comes first: a write that it refuses must not survive in a successor.
    ForDisk(WriteKind, Vec<u8>),
    OnDisk(WriteKind, Vec<u8>),
    /// It waits for a quorum to have the record with this index.
    InLog(u64),
    Failed,
    /// It came after the handover, and is never answered.
    Abandoned,
}

impl HeldRoom {
    /// Opens the room that the node's log holds. `settings` count unless the journal has others.
    pub(super) fn open(
        now: Instant,
        node: &RaftNode,
        (settings, schema): (RoomSettings, Schema),
        config: &MigrationConfig,
        entropy: &mut Entropy,
    ) -> Result<Self, MigrationError> {
        let [store, journal] =
            [StoredPart::Store, StoredPart::Journal].map(|it| node.log().stored(it));
        let grant = &node.own_verifier().ok_or(LoadError::Damaged)?.grant;
        let settings = RoomSettings::of_journal(journal)?.unwrap_or(settings);
        let settings = StoreSize::of_stored(store)?.fit(settings);
        let (key, room) = (config.key.clone(), config.room.with_migration(true));
        let mut host =
            Host::with_gate(&mut Heap, key, grant.room().clone(), settings, room, entropy.draw())?;
        host.set_listed(config.is_listed);
        host.set_locator(PeerAddr::remote);
        host.set_schema(schema)?;
        host.open_storage(&mut Heap, store)?;
        host.set_lease(node.election().lease());
        let term = node.election().term();
        host.open_journal(now, journal, Some(term))?;
        node.predecessor().into_iter().for_each(|user| host.expect_no_return(now, user));
        Ok(Self {
            host,
            term,
            held_back: config.holds_back.then(|| grant.user().clone()),
            returns_until: if term > FIRST_TERM { now + RETURN_GRACE } else { now },
            store: PendingWrite::None,
            journal: PendingWrite::None,
            is_disk_current: config.has_disk.then_some(false),
            has_final_journal: None,
        })
    }

    /// Takes a datagram for the room, and has the node remember whom that lets in.
    pub(super) fn handle_datagram(
        &mut self,
        (now, unix_secs): (Instant, Option<u64>),
        from: PeerAddr<SocketAddr>,
        datagram: &mut [u8],
        node: &mut RaftNode,
    ) -> Option<Reply> {
        let (mut admitted, roster) = (None, node.log().roster());
        let find = |id| roster.verifier(id).cloned();
        let is_returning = now < self.returns_until
            && matches!(Datagram::parse(datagram), Some(Datagram::Join { token, .. })
                if token.first_chunk().is_some_and(|&id| roster.verifier(id).is_some()));
        let unix_secs = unix_secs.filter(|_| !is_returning);
        let note = |it: &Applicant| admitted = Some((it.verifier(), it.secret));
        let reply = self.host.handle_datagram_with((now, unix_secs), from, datagram, find, note);
        if let Some((verifier, secret)) = admitted {
            node.admit(now, verifier, &secret, &|user| self.host.knows(user));
        }
        if let (PeerAddr::Local, Some(user)) = (from, &self.held_back) {
            self.host.hold_back(user);
        }
        reply
    }

    /// Appends the room's next writes.
    pub(super) fn exchange_writes(&mut self, now: Instant, node: &mut RaftNode) {
        let mut bytes = Vec::new();
        if let Some(kind) = self.host.poll_write(now, |part| bytes.extend(part)) {
            self.store = match self.is_disk_current {
                Some(_) if node.is_in_office() => PendingWrite::ForDisk(kind, bytes),
                _ => append(now, node, StoredPart::Store, kind, &bytes),
            };
        }
        let mut bytes = Vec::new();
        if let Some(kind) = self.host.poll_journal(now, |part| bytes.extend(part)) {
            self.journal = append(now, node, StoredPart::Journal, kind, &bytes);
            self.has_final_journal = self.has_final_journal.map(|_| true);
        }
        // One who is a quorum alone need not wait.
        self.answer_writes(now, node);
    }

    /// Renews the room's lease, and answers the writes that a quorum has.
    pub(super) fn answer_writes(&mut self, now: Instant, node: &RaftNode) {
        let (lease, committed) = (node.election().lease(), node.election().committed());
        self.host.set_lease(lease);
        if let Some(result) = self.store.take_result(committed) {
            self.host.handle_written(now, result);
        }
        // No frame waits for this journal, and the final one, which follows it, has all that it has.
        let is_superseded = self.has_final_journal == Some(false)
            && self.host.settings().is_clocked()
            && now < lease;
        if let Some(result) =
            self.journal.take_result(if is_superseded { u64::MAX } else { committed })
        {
            self.host.handle_journal_written(now, result);
        }
    }

    pub(super) fn poll_disk_write(
        &mut self,
        node: &RaftNode,
        mut sink: impl FnMut(&[u8]),
    ) -> Option<WriteKind> {
        let PendingWrite::ForDisk(kind, bytes) = &mut self.store else { return None };
        let (kind, bytes) = (*kind, core::mem::take(bytes));
        // Others may have held the room since the disk was last written.
        let is_whole = kind == WriteKind::Replace || self.is_disk_current == Some(false);
        if is_whole && kind == WriteKind::Append {
            sink(node.log().stored(StoredPart::Store));
        }
        sink(&bytes);
        self.store = PendingWrite::OnDisk(kind, bytes);
        Some(if is_whole { WriteKind::Replace } else { WriteKind::Append })
    }

    pub(super) fn handle_disk_written(
        &mut self,
        now: Instant,
        result: Result<(), WriteFailure>,
        node: &mut RaftNode,
    ) {
        let PendingWrite::OnDisk(kind, bytes) = &self.store else { return };
        self.is_disk_current = Some(result.is_ok());
        self.store = match result {
            Ok(()) => append(now, node, StoredPart::Store, *kind, bytes),
            Err(_) => {
                self.host.handle_written(now, result);
                PendingWrite::None
            }
        };
        // The disk has what the log has no space for, so nobody can say that it is not stored.
        if matches!(self.store, PendingWrite::Failed) {
            self.store = PendingWrite::None;
            self.host.handle_written(now, Err(WriteFailure::InDoubt));
        }
    }

    /// Whether a closed room has told its members, and stored all.
    pub(super) fn is_flushed(&mut self) -> bool {
        self.host.is_deserted() && self.is_in_log()
    }

    /// Whether a suspended room has left all that it has in the log.
    pub(super) fn is_in_log(&mut self) -> bool {
        self.host.is_stored()
            && (self.has_final_journal == Some(true) || self.host.is_journal_stored())
    }
}

fn append(
    now: Instant,
    node: &mut RaftNode,
    part: StoredPart,
    kind: WriteKind,
    bytes: &[u8],
) -> PendingWrite {
    if !node.is_in_office() {
        return PendingWrite::Abandoned;
    }
    node.append_write(now, part, kind, bytes)
        .map_or_else(|Full| PendingWrite::Failed, PendingWrite::InLog)
}

impl PendingWrite {
    fn take_result(&mut self, committed: u64) -> Option<Result<(), WriteFailure>> {
        let result = match *self {
            Self::InLog(index) if index <= committed => Ok(()),
            Self::Failed => Err(WriteFailure::NotWritten(StorageFault::OverLimit)),
            _ => return None,
        };
        *self = Self::None;
        Some(result)
    }
}
