//! The users' records that one room's world has borrowed from its server.

use std::collections::BTreeMap;

use fdsync_core::{Name, UserRecords};

/// What a room asks of the server's [`RecordKeeper`](crate::records::RecordKeeper).
pub(crate) enum RecordRequest {
    Borrow(Name),
    Update(Name, Vec<u8>),
    Return(Name),
}

#[derive(Default)]
pub(super) struct BorrowedRecords {
    /// Nothing for one that has yet to come.
    records: BTreeMap<Name, Option<Vec<u8>>>,
    pub(super) requests: Vec<RecordRequest>,
}

impl BorrowedRecords {
    pub(super) fn borrow(&mut self, user: &Name) {
        if !self.records.contains_key(user) {
            self.records.insert(user.clone(), None);
            self.requests.push(RecordRequest::Borrow(user.clone()));
        }
    }

    pub(super) fn handle_record(&mut self, user: &Name, record: Vec<u8>) {
        if let Some(place) = self.records.get_mut(user) {
            *place = Some(record);
        }
    }

    pub(super) fn return_unless(&mut self, is_needed: impl Fn(&Name) -> bool) {
        let unneeded = self.records.extract_if(.., |user, _| !is_needed(user));
        self.requests.extend(unneeded.map(|(user, _)| RecordRequest::Return(user)));
    }
}

impl UserRecords for BorrowedRecords {
    fn get(&mut self, user: &Name) -> Option<&[u8]> {
        self.records.get(user)?.as_deref()
    }

    fn put(&mut self, user: &Name, record: &[u8]) {
        if let Some(Some(old)) =
            self.records.get_mut(user).filter(|it| it.as_deref() != Some(record))
        {
            record.clone_into(old);
            self.requests.push(RecordRequest::Update(user.clone(), record.into()));
        }
    }
}
