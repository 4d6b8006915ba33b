//! Who has which seat, and what the local players have chosen.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::ids::{Name, Seat, ShownName, shown_name};
use crate::memory::{Memory, OutOfMemory};
use crate::settings::MAX_CHOICE;
use crate::violation::Violation;
use crate::wire::Writer;
use crate::wire::notice::{ChoiceBytes, ClientNotice, DesyncInfo, LobbyInfo, SeatInfo};
use crate::wire::value::{self, ValueError};

/// The player in a seat.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PlayerInfo<'a, Choice> {
    /// The seat.
    pub seat: Seat,
    /// The user in the token that took it. Players who share a client share this.
    pub user: &'a Name,
    /// What to call them: the name that a guest shows, which need not be unique, or else the user.
    pub name: &'a str,
    /// False while the seat is only held for them.
    pub is_connected: bool,
    /// Whether they are ready for the next match.
    pub is_ready: bool,
    /// What they last chose, or readied up with.
    pub choice: Choice,
}

/// Why a player could not choose, or ready up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ChoiceError {
    /// The client has no such local player.
    #[error("this client has no such player")]
    NoSuchPlayer,
    /// It does not encode to at most 64 bytes, or to the room's input budget if that is less.
    #[error("a choice must encode to at most {0} bytes")]
    TooLarge(usize),
    /// It would not reach the others as it is.
    #[error("the choice cannot be sent: {0}")]
    NotSerializable(ValueError),
    /// The client is one of [`StoreOnly`](crate::StoreOnly).
    #[error("a client that has only a store plays no matches")]
    NoMatches,
}

/// A seat's player, as the room last described them.
struct Occupant {
    user: Name,
    shown_name: ShownName,
    is_connected: bool,
    is_ready: bool,
    choice: ChoiceBytes,
    desync: Option<DesyncInfo>,
}

impl Occupant {
    fn shown(&self) -> (&Name, &str, bool, bool, &[u8]) {
        (&self.user, &self.shown_name, self.is_connected, self.is_ready, &self.choice)
    }
}

/// What a local player has asked for. With a ticket, they are ready for one match.
#[derive(Default)]
pub(super) struct Readiness {
    pub(super) ticket: Option<u32>,
    pub(super) choice: ChoiceBytes,
}

/// What a notice about a seat has changed.
#[derive(Debug, PartialEq)]
pub(super) struct SeatNews {
    /// [`LobbyClient::players`] gives something else than before.
    pub(super) has_changed: bool,
    pub(super) desync: Option<DesyncInfo>,
}

pub(super) struct LobbyClient<M: Memory> {
    occupants: M::Table<Option<Occupant>>,
    local: M::Table<Readiness>,
    pub(super) info: LobbyInfo,
    /// Its id, and whether it runs.
    pub(super) latest_match: (u32, bool),
}

impl<M: Memory> LobbyClient<M> {
    pub(super) fn new(memory: &mut M, seats: u8, local_players: u8) -> Result<Self, OutOfMemory> {
        Ok(Self {
            occupants: memory.table(seats.into(), || None)?,
            local: memory.table(local_players.into(), Readiness::default)?,
            info: LobbyInfo::default(),
            latest_match: (0, false),
        })
    }

    pub(super) fn set(&mut self, player: usize, readiness: Readiness) -> Result<(), ChoiceError> {
        *self.local.get_mut(player).ok_or(ChoiceError::NoSuchPlayer)? = readiness;
        Ok(())
    }

    pub(super) fn unready(&mut self) {
        self.local.iter_mut().for_each(|readiness| readiness.ticket = None);
    }

    pub(super) fn has_choice_over(&self, bytes: usize) -> bool {
        self.local.iter().any(|readiness| readiness.choice.len() > bytes)
    }

    pub(super) fn notice(&self, player: u8, has_saved_state: bool) -> Option<ClientNotice<'_>> {
        let Readiness { ticket, choice } = self.local.get(usize::from(player))?;
        Some(ClientNotice::Ready { player, ticket: *ticket, choice, has_saved_state })
    }

    fn taken(&self) -> impl Iterator<Item = (Seat, &Occupant)> {
        (0..).zip(self.occupants.iter()).filter_map(|(seat, it)| Some((Seat(seat), it.as_ref()?)))
    }

    pub(super) fn names(&self) -> impl Iterator<Item = (Seat, &Name)> {
        self.taken().map(|(seat, occupant)| (seat, &occupant.user))
    }

    pub(super) fn players<C: Default + DeserializeOwned>(
        &self,
    ) -> impl Iterator<Item = PlayerInfo<'_, C>> {
        self.taken().map(|(seat, occupant)| PlayerInfo {
            seat,
            user: &occupant.user,
            name: if occupant.shown_name.is_empty() {
                occupant.user.as_str()
            } else {
                &occupant.shown_name
            },
            is_connected: occupant.is_connected,
            is_ready: occupant.is_ready,
            choice: value::decode(&occupant.choice).unwrap_or_default(),
        })
    }

    /// The room tells of each of its seats afresh. An earlier one of its name may have had more.
    pub(super) fn handle_welcome(&mut self, seats: u8) {
        self.info.refused_players = 0;
        self.occupants.iter_mut().skip(seats.into()).for_each(|occupant| *occupant = None);
    }

    pub(super) fn handle_seat(
        &mut self,
        seat: Seat,
        info: Option<SeatInfo>,
    ) -> Result<SeatNews, Violation> {
        let place = self.occupants.get_mut(seat.index()).ok_or(Violation::Inconsistent)?;
        // A room that has been taken over learns a name only when its player is back.
        let known =
            |user: &Name| Some(place.as_ref().filter(|it| it.user == *user)?.shown_name.clone());
        let new =
            info.map(|SeatInfo { user, shown_name: name, connected, ready, choice, desync }| {
                Occupant {
                    shown_name: if name.is_empty() { known(&user) } else { shown_name(name) }
                        .unwrap_or_default(),
                    user,
                    is_connected: connected,
                    is_ready: ready,
                    choice: choice.try_into().unwrap_or_default(),
                    desync,
                }
            });
        let has_changed = new.as_ref().map(Occupant::shown) != place.as_ref().map(Occupant::shown);
        // What was found before this client knew the seat is no news.
        let desync = match (&*place, &new) {
            (Some(old), Some(new)) if old.desync != new.desync => new.desync,
            _ => None,
        };
        *place = new;
        Ok(SeatNews { has_changed, desync })
    }
}

pub(super) fn encode_choice<C: Serialize + DeserializeOwned>(
    choice: &C,
    max_len: usize,
) -> Result<ChoiceBytes, ChoiceError> {
    let mut buffer = [0; MAX_CHOICE];
    let mut out = Writer::new(buffer.get_mut(..max_len).unwrap_or_default());
    value::encode::<C>(choice, &mut out).map_err(|cause| match cause {
        ValueError::TooLarge => ChoiceError::TooLarge(max_len),
        _ => ChoiceError::NotSerializable(cause),
    })?;
    Ok(ChoiceBytes::from_slice(out.written()).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Heap;
    use crate::ids::FrameId;
    use crate::wire::notice::Ruling;

    const DESYNC: Option<DesyncInfo> =
        Some(DesyncInfo { number: 1, frame: FrameId(40), ruling: Ruling::Majority });

    fn lobby() -> LobbyClient<Heap> {
        LobbyClient::new(&mut Heap, 4, 2).unwrap()
    }

    fn ann(choice: &[u8], desync: Option<DesyncInfo>) -> Option<SeatInfo<'_>> {
        let user = "ann".parse().unwrap();
        Some(SeatInfo { user, shown_name: "", connected: true, ready: false, choice, desync })
    }

    #[test]
    fn only_a_notice_that_differs_changes_a_seat() {
        let mut lobby = lobby();
        let notices = [None, ann(&[1], None), ann(&[1], None), ann(&[2], None), None];
        let changes = notices.map(|info| lobby.handle_seat(Seat(1), info).unwrap().has_changed);
        assert_eq!(changes, [false, true, false, true, true]);
    }

    #[test]
    fn a_desync_is_news_once_and_not_if_it_was_found_before_the_seat_was_known() {
        let mut lobby = lobby();
        let notices = [(0, DESYNC), (1, None), (1, DESYNC), (1, DESYNC)];
        let news = notices
            .map(|(seat, desync)| lobby.handle_seat(Seat(seat), ann(&[], desync)).unwrap().desync);
        assert_eq!(news, [None, None, DESYNC, None]);
    }

    #[test]
    fn a_seat_that_no_room_of_the_clients_has_is_a_violation() {
        assert_eq!(lobby().handle_seat(Seat(4), None), Err(Violation::Inconsistent));
    }

    #[test]
    fn a_smaller_room_leaves_nobody_in_the_seats_that_it_lacks() {
        let mut lobby = lobby();
        lobby.handle_seat(Seat(0), ann(&[9], None)).unwrap();
        lobby.handle_seat(Seat(3), ann(&[9], None)).unwrap();
        lobby.handle_welcome(2);
        let players = Vec::from_iter(lobby.players::<u8>().map(|it| (it.seat, it.choice)));
        assert_eq!(players, [(Seat(0), 9)]);
    }

    #[test]
    fn a_player_who_is_no_longer_ready_keeps_their_choice() {
        let mut lobby = lobby();
        let choice = encode_choice(&7u8, 1).unwrap();
        lobby.set(1, Readiness { ticket: Some(3), choice }).unwrap();
        lobby.unready();
        let notice = lobby.notice(1, false);
        assert!(matches!(notice, Some(ClientNotice::Ready { ticket: None, choice: [7], .. })));
    }
}
