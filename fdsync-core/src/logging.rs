//! How events and errors read in a `defmt` log. A game's own effects and outcomes are left out, so
//! that its types need not know of `defmt`.

use defmt::{Display2Format, Format, Formatter, write};

use crate::{
    ChoiceError, CommandError, Event, FrameId, GameSpec, LoadError, Name, NameError, OutOfMemory,
    ReplayError, RoomEvent, Seat, Seats, StoreError, TokenError,
};

/// An error has one wording, on a desktop and on a device. But every image logs `Disconnect` and
/// `SetupError`, whose texts would take 2 KB of flash, so those derive their variants' names.
macro_rules! log_as_displayed {
    ($($error:ty),*) => {$(
        impl Format for $error {
            fn format(&self, f: Formatter<'_>) {
                Display2Format(self).format(f);
            }
        }
    )*};
}

log_as_displayed!(
    ChoiceError,
    CommandError,
    NameError,
    OutOfMemory,
    ReplayError,
    StoreError,
    LoadError,
    TokenError
);

impl Format for FrameId {
    fn format(&self, f: Formatter<'_>) {
        write!(f, "frame {=u32}", self.0);
    }
}

impl Format for Seat {
    fn format(&self, f: Formatter<'_>) {
        write!(f, "seat {=u8}", self.0);
    }
}

impl Format for Seats {
    fn format(&self, f: Formatter<'_>) {
        let mut seats = self.iter();
        match seats.next() {
            Some(first) => write!(f, "{}", first),
            None => write!(f, "no seat"),
        }
        seats.for_each(|seat| write!(f, ", {}", seat));
    }
}

impl Format for Name {
    fn format(&self, f: Formatter<'_>) {
        write!(f, "{=str}", self.as_str());
    }
}

impl<S: GameSpec> Format for Event<S> {
    fn format(&self, f: Formatter<'_>) {
        match self {
            Self::Connected { seats } => write!(f, "connected with {}", seats),
            Self::Reconnecting => write!(f, "reconnecting"),
            Self::Disconnected(reason) => write!(f, "disconnected: {}", reason),
            Self::Retrying(reason) => write!(f, "trying again after: {}", reason),
            Self::MatchLost => write!(f, "the match is lost"),
            Self::Undone(last) => write!(f, "the frames after {} are undone", last),
            Self::HostLost => write!(f, "the host is lost"),
            Self::PausedBy(seat) => write!(f, "paused by {}", seat),
            Self::LobbyChanged => write!(f, "the owner or the lock changed"),
            Self::PlayerNotAdded => write!(f, "no seat for another player"),
            Self::SeatChanged(seat) => write!(f, "{} changed", seat),
            Self::MatchStarted => write!(f, "match started"),
            Self::MatchEnded { frame, .. } => write!(f, "match ended at {}", frame),
            Self::Joined { seat, frame } => write!(f, "{} joined at {}", seat, frame),
            Self::Left { seat, frame } => write!(f, "{} left at {}", seat, frame),
            Self::Paused(frame) => write!(f, "paused after {}", frame),
            Self::Resumed(frame) => write!(f, "resumed with {}", frame),
            Self::EffectPredicted { key, .. } => write!(f, "effect {=u64:x} predicted", key),
            Self::EffectConfirmed { key, frame, .. } => {
                write!(f, "effect {=u64:x} confirmed at {}", key, frame);
            }
            Self::EffectCancelled { key, .. } => write!(f, "effect {=u64:x} cancelled", key),
            Self::CommandLanded { seat, id, frame } => {
                write!(f, "command {=u64} of {} landed at {}", id.0, seat, frame);
            }
            Self::CommandLost { seat, id, .. } => {
                write!(f, "command {=u64} of {} is lost", id.0, seat);
            }
            Self::InputLost { seat, .. } => write!(f, "an input of {} is lost", seat),
            Self::InputNotSerializable { seat, cause } => {
                write!(f, "the input of {} cannot be sent: {}", seat, cause);
            }
            Self::InputTooLarge(seat) => write!(f, "the input of {} exceeds the budget", seat),
            Self::Desync { frame, seat: Some(seat), .. } => {
                write!(f, "desync: {} differs from {} on", seat, frame);
            }
            Self::Desync { frame, seat: None, .. } => {
                write!(f, "desync: this client differs from {} on", frame);
            }
            Self::Restored(frame) => write!(f, "restored from a snapshot of {}", frame),
            Self::EntityRefused { id, cause } => write!(f, "entity {=u32}: {}", id.0, cause),
            Self::Missed(count) => write!(f, "{=u32} events were missed", count),
        }
    }
}

impl Format for RoomEvent {
    fn format(&self, f: Formatter<'_>) {
        match self {
            Self::Admitted { user, seats } => write!(f, "admitted {} with {}", user, seats),
            Self::Dismissed { user, reason } => write!(f, "dismissed {}: {}", user, reason),
            Self::MatchStarted(seats) => write!(f, "match started with {}", seats),
            Self::MatchEnded(frame) => write!(f, "match ended at {}", frame),
            Self::MatchTakenOver(frame) => write!(f, "match taken over at {}", frame),
            Self::MatchLost => write!(f, "the match is lost"),
            Self::WorldNotSaved => write!(f, "the world cannot be saved"),
            Self::EntityRefused(id) => write!(f, "entity {=u32} cannot be sent", id.0),
            Self::EffectRefused(_) => write!(f, "an effect cannot be sent"),
            Self::Desync { user, frame } => write!(f, "desync: {} differs from {} on", user, frame),
            Self::Missed(count) => write!(f, "{=u32} events were missed", count),
        }
    }
}
