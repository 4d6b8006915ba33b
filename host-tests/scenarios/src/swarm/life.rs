//! One run of a client, from its start or its last restart, and the rules for what it is told.

use fdsync_core::{Event, FrameId, MAX_SEATS, StoreError, StoreEvent};

use super::subject::Subject;

#[derive(Default)]
pub(super) struct Life {
    pub(super) number: u32,
    pub(super) commands: u32,
    pub(super) commands_landed: u64,
    pub(super) last_frame: Option<FrameId>,
    pub(super) commits_unanswered: u32,
    /// The frame that it is to be corrupted at, until it has been restored after that.
    pub(super) corrupt_at: Option<FrameId>,
    /// It had confirmed that frame by the last check. The logs do not say whether a later frame
    /// came before or after a restore.
    pub(super) was_corrupt: bool,
    /// By key, which is a seat.
    effects: [Effects; MAX_SEATS as usize],
}

#[derive(Clone, Copy, Default)]
struct Effects {
    /// Predicted, and not yet confirmed or cancelled.
    undecided: u32,
    last_confirmed: u32,
    /// A snapshot has skipped frames since.
    may_skip: bool,
}

/// Of a member's commits, over all its lives.
#[derive(Default)]
pub(super) struct Commits {
    /// Those that it was told are applied.
    pub(super) at_least: i64,
    /// Those that it was not told are refused.
    pub(super) at_most: i64,
}

impl Life {
    pub(super) fn next(&self) -> Self {
        Self { number: self.number + 1, ..Self::default() }
    }

    pub(super) fn effects_are_decided(&self) -> bool {
        self.effects.iter().all(|effects| effects.undecided == 0)
    }

    pub(super) fn hear<S: Subject>(&mut self, index: usize, event: &Event<S>) {
        match *event {
            Event::EffectPredicted { key, .. } => self.effects[key as usize].undecided += 1,
            Event::EffectCancelled { key, .. } => self.effects[key as usize].decide(),
            Event::EffectConfirmed { key, ref effect, .. } => {
                self.effects[key as usize].confirm(S::number_of(effect))
            }
            Event::CommandLanded { id, .. } => {
                assert_eq!(id.0, self.commands_landed, "{index} is told of each command once");
                self.commands_landed += 1;
            }
            Event::Restored(frame) => {
                self.effects.iter_mut().for_each(|effects| effects.may_skip = true);
                self.corrupt_at = self.corrupt_at.filter(|&at| frame < at && !self.was_corrupt)
            }
            Event::Desync { frame, seat: None, .. } => {
                assert!(self.corrupt_at.is_some(), "{index} is blamed for frame {frame}");
            }
            Event::Disconnected(reason) => panic!("{index} is out: {reason}"),
            Event::MatchEnded { frame, .. } => panic!("{index} saw the match end at {frame}"),
            Event::Missed(count) => panic!("{index} lost {count} events"),
            _ => {}
        }
    }

    pub(super) fn hear_store(&mut self, event: StoreEvent, commits: &mut Commits) {
        match event {
            StoreEvent::Committed(_) => commits.at_least += 1,
            StoreEvent::Refused(_, StoreError::Forgotten) => {}
            StoreEvent::Refused(..) => commits.at_most -= 1,
            StoreEvent::Missed => self.commits_unanswered = 0,
            _ => return,
        }
        self.commits_unanswered = self.commits_unanswered.saturating_sub(1);
    }
}

impl Effects {
    fn decide(&mut self) {
        self.undecided = self.undecided.checked_sub(1).expect("an effect is decided once");
    }

    fn confirm(&mut self, number: u32) {
        self.decide();
        let last = std::mem::replace(&mut self.last_confirmed, number);
        let is_next = number == last + 1 || (self.may_skip && number > last);
        assert!(is_next, "effect {number} is confirmed after effect {last}");
        self.may_skip = false;
    }
}
