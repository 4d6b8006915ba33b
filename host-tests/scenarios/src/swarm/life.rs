//! One run of a client, from its start or its last restart, and the rules for what it is told.

use std::collections::{BTreeSet, VecDeque};

use fdsync_core::{CommitId, Disconnect, Event, FrameId, MAX_SEATS, StoreError, StoreEvent};

use super::game::Brawl;
use super::subject::Subject;

#[derive(Default)]
pub(super) struct Life {
    pub(super) number: u32,
    pub(super) commands: u32,
    pub(super) commands_landed: u32,
    pub(super) commands_lost: Lost,
    pub(super) deltas_lost: Lost,
    /// The session is being ended, so it is no fault if this client is out.
    pub(super) may_end: bool,
    pub(super) end: Option<Disconnect>,
    pub(super) last_frame: Option<FrameId>,
    pub(super) commits_unanswered: VecDeque<CommitId>,
    /// The frame that it is to be corrupted at, until it has been restored after that.
    pub(super) corrupt_at: Option<FrameId>,
    /// It had confirmed that frame by the last check. The logs do not say whether a later frame
    /// came before or after a restore.
    pub(super) was_corrupt: bool,
    was_blamed: bool,
    /// It has been told that confirmed frames are gone, with what it had in them.
    has_undone: bool,
    /// By key, which is a seat.
    effects: [Effects; MAX_SEATS as usize],
    /// A world's, which come in any order and only if they are seen.
    world_effects: BTreeSet<(u64, u32)>,
}

/// How much a client has reported as lost.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Lost {
    surely: u32,
    perhaps: u32,
}

impl Lost {
    fn add(&mut self, amount: u32, may_have_counted: bool) {
        *(if may_have_counted { &mut self.perhaps } else { &mut self.surely }) += amount;
    }

    pub(super) fn total(self) -> u32 {
        self.surely + self.perhaps
    }
}

#[derive(Clone, Copy, Default)]
struct Effects {
    /// Predicted, and not yet confirmed or cancelled.
    undecided: u32,
    last_confirmed: u32,
    /// A snapshot has skipped frames since.
    may_skip: bool,
    /// Frames have been undone since.
    may_repeat: bool,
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

    /// What of a seat's pair in the state is of this life.
    fn own(&self, (life, count): (u32, u32)) -> u32 {
        if life == self.number { count } else { 0 }
    }

    /// Panics if more has counted than was given and not reported as lost for sure.
    pub(super) fn assert_nothing_is_doubled(&self, index: usize, given: u32, state: &Brawl) {
        let (moved, lost) = (self.own(state.moved[index]), self.deltas_lost);
        assert!(moved + lost.surely <= given, "{index} gave {given}: {moved} count, {lost:?}");
        let (landed, lost) = (self.own(state.landed[index]), self.commands_lost);
        assert!(landed + lost.surely <= self.commands, "{landed} commands of {index}, {lost:?}");
    }

    /// Whether each delta and command is in `state` or has been reported as lost.
    pub(super) fn is_accounted_for(&self, index: usize, given: u32, state: &Brawl) -> bool {
        let has_counted = self.own(state.moved[index]) + self.deltas_lost.total() >= given
            && self.own(state.landed[index]) >= self.commands_landed;
        (has_counted || self.has_undone)
            && self.commands_landed + self.commands_lost.total() == self.commands
    }

    pub(super) fn handle_event<S: Subject>(&mut self, index: usize, event: &Event<S>) {
        match *event {
            Event::EffectPredicted { key, .. } => self.effects[key as usize].undecided += 1,
            Event::EffectCancelled { key, .. } => self.effects[key as usize].decide(),
            Event::EffectConfirmed { key, ref effect, .. } if !S::SHARES_STATE => {
                self.effects[key as usize].decide();
                let is_new = self.world_effects.insert((key, S::number_of(effect)));
                assert!(is_new || self.has_undone, "{index} is told twice of an effect of {key}");
            }
            Event::EffectConfirmed { key, ref effect, .. } => {
                self.effects[key as usize].confirm(S::number_of(effect))
            }
            Event::CommandLanded { id, .. } => {
                assert_eq!(
                    id.0,
                    u64::from(self.commands_landed),
                    "{index} is told of each command once"
                );
                self.commands_landed += 1;
            }
            Event::CommandLost { id, may_have_landed, .. } => {
                let next = self.commands_landed + self.commands_lost.total();
                assert!(self.may_end && id.0 == u64::from(next), "{index} loses command {id:?}");
                self.commands_lost.add(1, may_have_landed);
            }
            Event::InputLost { ref input, may_have_counted, .. } => {
                self.deltas_lost.add(input.0.delta, may_have_counted);
            }
            Event::Restored(frame) => {
                self.effects.iter_mut().for_each(|effects| effects.may_skip = true);
                self.corrupt_at = self.corrupt_at.filter(|&at| frame < at && !self.was_corrupt)
            }
            Event::Desync { frame, seat: None, .. } => {
                assert!(self.corrupt_at.is_some(), "{index} is blamed for frame {frame}");
                self.was_blamed = true;
            }
            Event::Disconnected(reason) => {
                assert!(
                    self.may_end && self.end.replace(reason).is_none(),
                    "{index} is out: {reason}"
                );
            }
            Event::MatchEnded { frame, .. } if !self.may_end => {
                panic!("{index} saw the match end at {frame}")
            }
            Event::Undone(last) => {
                // Healing drops the frames after the snapshot, and nobody else need have them.
                assert!(self.was_blamed, "{index} has the frames after {last} undone");
                (self.last_frame, self.has_undone) = (self.last_frame.min(Some(last)), true);
                self.effects.iter_mut().for_each(|effects| effects.may_repeat = true);
            }
            Event::Missed(count) => panic!("{index} lost {count} events"),
            _ => {}
        }
    }

    pub(super) fn handle_store_event(&mut self, event: StoreEvent, commits: &mut Commits) {
        let (StoreEvent::Committed(id) | StoreEvent::Refused(id, _)) = event else { return };
        assert_eq!(self.commits_unanswered.pop_front(), Some(id), "each commit has one answer");
        match event {
            StoreEvent::Committed(_) => commits.at_least += 1,
            StoreEvent::Refused(_, StoreError::Unanswered) => {}
            _ => commits.at_most -= 1,
        }
    }
}

impl Effects {
    fn decide(&mut self) {
        self.undecided = self.undecided.checked_sub(1).expect("an effect is decided once");
    }

    fn confirm(&mut self, number: u32) {
        self.decide();
        let last = std::mem::replace(&mut self.last_confirmed, number);
        let is_next = number == last + 1 || (self.may_skip && number > last) || self.may_repeat;
        assert!(is_next, "effect {number} is confirmed after effect {last}");
        (self.may_skip, self.may_repeat) = (false, false);
    }
}
