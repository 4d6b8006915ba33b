//! The players on this client: turns their samples and commands into one draft entry a frame.

use serde::Serialize;

use super::Input;
use super::commands::{self, CommandError, CommandId, Outbox};
use super::entries::stream_of;
use super::inputs::Inputs;
use crate::ids::{FrameId, Seat, Seats};
use crate::memory::{Memory, OutOfMemory, row, row_mut};
use crate::settings::RoomSettings;
use crate::wire::{Reader, Writer, entry};

#[derive(Default)]
struct Player<I> {
    /// All that was sampled since the last draft, merged.
    sampled: Option<I>,
    last: I,
    /// The length of the last draft's input, while the room can follow a change to it.
    base_len: Option<usize>,
    /// The last draft that was not coded against another.
    stood_alone_at: FrameId,
    outbox: Outbox,
}

pub(crate) struct LocalPlayers<I: Input, M: Memory> {
    seats: Seats,
    players: M::Table<Player<I>>,
    /// Each player's last input, and space to encode the next.
    bytes: M::Table<u8>,
    outboxes: M::Table<u8>,
    outbox_len: usize,
    input_len: usize,
    /// The frames before this one are not this client's to fill.
    own_from: FrameId,
    /// Seats whose input was too large to send, since this was last taken.
    oversized: Seats,
}

impl<I: Input, M: Memory> LocalPlayers<I, M> {
    pub(super) fn new(
        memory: &mut M,
        limits: &RoomSettings,
        count: usize,
    ) -> Result<Self, OutOfMemory> {
        let input_len = limits.input_budget();
        let outbox_len = commands::buffer_len(limits.max_command.into(), input_len);
        Ok(Self {
            seats: Seats::NONE,
            players: memory.table(count, Player::default)?,
            bytes: memory.bytes(count * 2 * input_len)?,
            outboxes: memory.bytes(count * outbox_len)?,
            outbox_len,
            input_len,
            own_from: FrameId(0),
            oversized: Seats::NONE,
        })
    }

    /// Takes over `seats`. Commands that have not landed are kept if the match is the same.
    pub(super) fn reset(&mut self, seats: Seats, own_from: FrameId, is_same_match: bool) {
        for player in self.players.iter_mut() {
            player.base_len = None;
            player.outbox.lose_track();
            if !is_same_match || seats != self.seats {
                (player.sampled, player.last) = (None, I::default());
                player.outbox.clear();
            }
        }
        (self.seats, self.own_from) = (seats, own_from);
    }

    pub(crate) fn own_from(&self) -> FrameId {
        self.own_from
    }

    pub(crate) fn sample(&mut self, player: usize, input: I) {
        match self.players.get_mut(player).map(|player| &mut player.sampled) {
            Some(Some(earlier)) => earlier.merge(input),
            Some(none) => *none = Some(input),
            None => {}
        }
    }

    pub(super) fn command(
        &mut self,
        player: usize,
        command: &impl Serialize,
        inputs: &Inputs<I, M>,
    ) -> Result<CommandId, CommandError> {
        let state = self
            .players
            .get_mut(player)
            .filter(|_| player < self.seats.len())
            .ok_or(CommandError::NotPlaying)?;
        let len = commands::buffer_len(inputs.max_command(), inputs.budget());
        let buffer = row_mut(&mut self.outboxes, self.outbox_len, player).get_mut(..len);
        state.outbox.push(buffer.unwrap_or_default(), command, inputs.max_command())
    }

    /// The room may never have got that input, so the next cannot be coded against those after it.
    pub(crate) fn heard_missing(&mut self, seat: Seat, frame: FrameId) {
        let player = self.seats.iter().zip(self.players.iter_mut()).find(|&(own, _)| own == seat);
        if let Some((_, player)) = player.filter(|(_, player)| frame >= player.stood_alone_at) {
            player.base_len = None;
        }
    }

    pub(super) fn take_oversized(&mut self) -> Seats {
        core::mem::take(&mut self.oversized)
    }

    /// Drafts every frame up to `last`, and returns whether there was any.
    pub(super) fn draft_through(&mut self, inputs: &mut Inputs<I, M>, last: FrameId) -> bool {
        // A few frames make up for a slow rendered frame. More than that, and the first are late
        // already: what the player did goes into the one that is still open.
        const IN_TIME: u32 = 3;
        let mut any = false;
        for (player, seat) in self.seats.iter().enumerate() {
            // The room declares an idle seat missing in advance. One draft beyond that wakes it.
            let last =
                if inputs.is_overtaken(seat) { last.max(inputs.next_draft(seat)) } else { last };
            while last < inputs.horizon() && inputs.next_draft(seat) <= last {
                let is_late = last.since(inputs.next_draft(seat)) >= IN_TIME;
                if self.draft(inputs, player, seat, is_late).is_none() {
                    break;
                }
                any = true;
            }
        }
        any
    }

    /// Drafts the move of each player who has one and whose turn is open.
    pub(super) fn draft_moves(&mut self, inputs: &mut Inputs<I, M>) -> bool {
        let mut any = false;
        for (player, seat) in self.seats.iter().enumerate() {
            let has_move = self.players.get(player).is_some_and(|player| player.sampled.is_some());
            if has_move && self.may_move(inputs, seat) {
                any |= self.draft(inputs, player, seat, false).is_some();
            }
        }
        any
    }

    pub(super) fn may_move(&self, inputs: &Inputs<I, M>, seat: Seat) -> bool {
        let turn = inputs.complete();
        turn >= self.own_from
            && inputs.next_draft(seat) == turn
            && inputs.roster_before(turn).present.contains(seat)
    }

    fn draft(
        &mut self,
        inputs: &mut Inputs<I, M>,
        index: usize,
        seat: Seat,
        is_late: bool,
    ) -> Option<()> {
        let frame = inputs.next_draft(seat);
        if frame < self.own_from || inputs.entries.is_final(stream_of(seat), frame) {
            return None;
        }
        let player = self.players.get_mut(index)?;
        let (base, fresh) = row_mut(&mut self.bytes, 2 * self.input_len, index)
            .split_at_mut_checked(self.input_len)?;
        let mut out = Writer::new(fresh.get_mut(..inputs.budget())?);
        let sampled = player.sampled.take_if(|_| !is_late);
        let input = sampled.unwrap_or_else(|| player.last.predict());
        if out.value(&input).is_none() {
            self.oversized = self.oversized.with(Seats::only(seat));
        }
        let bytes = out.written();
        // What the others will decode, in case serde does not give back what it was given.
        let tape = inputs.cell(seat, frame - 1)?.tape;
        player.last = Reader::new(bytes).last_value().unwrap_or_else(|| player.last.predict());

        let outbox = row(&self.outboxes, self.outbox_len, index);
        let chunk = player.outbox.next_chunk(
            outbox,
            tape,
            entry::chunk_space(inputs.budget(), bytes.len()),
        );
        let chunk = chunk.filter(|_| !is_late && inputs.has_log_space(seat, tape));
        let coded_against = player.base_len.and_then(|len| base.get(..len));
        if coded_against.is_none() {
            player.stood_alone_at = frame;
        }
        inputs.draft(seat, player.last.clone(), |out| {
            entry::write(out, coded_against, bytes, chunk)
        })?;
        base.get_mut(..bytes.len())?.copy_from_slice(bytes);
        player.base_len = Some(bytes.len());
        Some(())
    }

    /// Reports the commands that have landed by a confirmed frame.
    pub(super) fn confirm(
        &mut self,
        inputs: &Inputs<I, M>,
        frame: FrameId,
        mut landed: impl FnMut(Seat, CommandId),
    ) {
        let players = self.players.iter_mut().zip(self.outboxes.chunks_mut(self.outbox_len));
        for (seat, (player, buffer)) in self.seats.iter().zip(players) {
            if let Some(cell) = inputs.cell(seat, frame) {
                player.outbox.confirm(buffer, cell.tape).for_each(|id| landed(seat, id));
            }
        }
    }
}
