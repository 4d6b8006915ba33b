//! Inputs that go straight to the other players, and come from them, ahead of the room's copies.
//!
//! Only those that a prediction would miss are sent. They count as predictions, so a path that
//! fails or a peer that lies costs a rollback and nothing more.

use alloc::vec::Vec;
use core::net::SocketAddr;
use core::ops::Range;

use crate::direct::{AddressBytes, Note, PathOwner, PeerItem, PeerPath};
use crate::ids::{FrameId, Seat, Seats};
use crate::inputs::Input;
use crate::inputs::table::InputTable;
use crate::inputs::timeline::Position;
use crate::link::crypto::Secret;
use crate::memory::Memory;
use crate::time::{Instant, Span};
use crate::trace::trace;
use crate::violation::Full;
use crate::wire::datagram::DIRECT;
use crate::wire::notice::{MAX_PEERS, PeerInfo};
use crate::wire::section::Epoch;
use crate::wire::{Reader, Writer};

/// In how many ticks' datagrams an input goes. Any later, and the room's copy is as quick.
const COPIES: u32 = 3;
/// The most frames that one datagram looks back.
const MAX_FRAMES: u32 = 32;

/// A client's running stream, as its peers need it.
pub(super) struct OwnStream<'a, I: Input, M: Memory> {
    pub(super) match_id: u32,
    pub(super) epoch: Epoch,
    pub(super) seats: Seats,
    pub(super) inputs: &'a mut InputTable<I, M>,
    /// Where its clock would be by the room alone, and its rate.
    pub(super) aim: Option<(Position, u8)>,
}

struct Peer {
    path: PeerPath,
    seats: Seats,
    epoch: Option<Epoch>,
    /// By how much its clock would lead this client's, if both went by the room alone.
    ahead: Option<Position>,
    lacks_inputs: bool,
}

pub(super) struct Peers {
    pub(super) own_addresses: AddressBytes,
    owner: PathOwner,
    peers: Vec<Option<Peer>>,
    /// A match, and the seats that have sent another input in it than the room's.
    liars: (u32, Seats),
    /// The frames whose inputs are being sent.
    frames: Range<FrameId>,
    pub(super) most_open: u8,
    #[cfg(feature = "testing")]
    pub(super) tamper: Option<fn(&mut Vec<u8>)>,
}

impl Peers {
    pub(super) fn new(entropy: Secret) -> Self {
        Self {
            own_addresses: AddressBytes::new(),
            owner: PathOwner::new(DIRECT, entropy),
            peers: (0..MAX_PEERS).map(|_| None).collect(),
            liars: (0, Seats::NONE),
            frames: FrameId(0)..FrameId(0),
            most_open: 0,
            #[cfg(feature = "testing")]
            tamper: None,
        }
    }

    /// Returns the seats whose early inputs are void.
    pub(super) fn handle_notice(&mut self, number: u8, info: Option<PeerInfo>) -> Seats {
        let Some(place) = self.peers.get_mut(usize::from(number)) else { return Seats::NONE };
        let old = place.as_ref().map_or(Seats::NONE, |peer| peer.seats);
        place.take_if(|peer| info.is_none_or(|info| !peer.path.has_key(&info.key)));
        let Some(PeerInfo { seats, epoch, key, known_as, addresses }) = info else { return old };
        let peer = place.get_or_insert_with(|| {
            let path = PeerPath::new(key, known_as.into(), number.into());
            Peer { path, seats: Seats::NONE, epoch, ahead: None, lacks_inputs: false }
        });
        peer.path.set_addresses(&mut self.owner, addresses);
        if (peer.seats, peer.epoch) == (seats, epoch) {
            return Seats::NONE;
        }
        (peer.seats, peer.epoch, peer.ahead) = (seats, epoch, None);
        old.with(seats)
    }

    /// The room introduces them afresh.
    pub(super) fn handle_link_lost(&mut self) {
        self.peers.fill_with(|| None);
    }

    fn trusted(&self) -> impl Iterator<Item = &Peer> {
        self.peers.iter().flatten().filter(|peer| peer.seats.among(self.liars.1).is_empty())
    }

    /// The seats and the round trip of each peer whose path is open.
    pub(super) fn open(&self) -> impl Iterator<Item = (Seats, Span)> {
        self.trusted().filter_map(|peer| Some((peer.seats, peer.path.rtt()?)))
    }

    /// By how much to run ahead to be level with the foremost. Each goes by the others' own aims, and
    /// not by their clocks, so they cannot chase each other.
    pub(super) fn lead(&self) -> Position {
        let leads = self.trusted().filter_map(|peer| peer.path.rtt().and(peer.ahead));
        leads.fold(Position::ZERO, Ord::max)
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.trusted().filter_map(|peer| peer.path.deadline()).min()
    }

    fn find_liars<I: Input, M: Memory>(&mut self, stream: Option<&mut OwnStream<I, M>>) {
        let Some(OwnStream { match_id, inputs, .. }) = stream else { return };
        let (known, new) = (self.liars, inputs.take_contradicted());
        if !new.is_empty() {
            trace!("a peer's early input was not the room's", seats = new);
        }
        self.liars = (*match_id, if known.0 == *match_id { known.1.with(new) } else { new });
    }

    pub(super) fn handle_datagram<I: Input, M: Memory>(
        &mut self,
        now: Instant,
        (from, datagram): (SocketAddr, &mut [u8]),
        mut stream: Option<OwnStream<I, M>>,
    ) {
        self.find_liars(stream.as_mut());
        let place = self.owner.sender_of(datagram).and_then(|it| self.peers.get_mut(it as usize));
        let Some(Some(peer)) = place else { return };
        if !peer.seats.among(self.liars.1).is_empty() {
            return;
        }
        match (peer.path.open(now, &mut self.owner, from, datagram), stream) {
            (Some(PeerItem::Note(note)), stream) => {
                peer.handle_note(note, stream.and_then(|it| it.aim))
            }
            (Some(PeerItem::Data(bytes)), Some(stream)) => peer.read_inputs(bytes, stream.inputs),
            _ => {}
        }
        self.most_open = self.most_open.max(self.open().count() as u8);
    }

    pub(super) fn poll_transmit<I: Input, M: Memory>(
        &mut self,
        now: Instant,
        mut stream: Option<OwnStream<I, M>>,
        buffer: &mut [u8],
    ) -> Option<(SocketAddr, usize)> {
        self.find_liars(stream.as_mut());
        stream.iter().for_each(|stream| self.note_drafts(stream));
        let note = stream.as_ref().and_then(write_note).unwrap_or_default();
        let Self { peers, owner, frames, liars, .. } = self;
        let mut trusted =
            peers.iter_mut().flatten().filter(|it| it.seats.among(liars.1).is_empty());
        trusted.find_map(|peer| {
            let stream = stream.as_ref().filter(|_| core::mem::take(&mut peer.lacks_inputs));
            let write = |stream, out: &mut Writer| {
                #[cfg(feature = "testing")]
                let start = out.len();
                write_inputs(stream, frames, out)?;
                #[cfg(feature = "testing")]
                if let Some(tamper) = self.tamper {
                    let mut body = out.written().get(start..).unwrap_or_default().to_vec();
                    tamper(&mut body);
                    out.truncate(start);
                    out.bytes(&body)?;
                }
                Ok(())
            };
            stream
                .and_then(|it| peer.path.send(owner, buffer, |out| write(it, out)))
                .or_else(|| peer.path.poll_transmit(now, owner, note, buffer))
        })
    }

    fn note_drafts<I: Input, M: Memory>(&mut self, stream: &OwnStream<I, M>) {
        let end =
            stream.seats.iter().map(|it| stream.inputs.next_draft(it)).max().unwrap_or_default();
        if end != self.frames.end {
            self.frames = (self.frames.end + 1 - COPIES).max(end - MAX_FRAMES).min(end)..end;
            let has_news = surprises(stream, &self.frames).next().is_some();
            self.peers.iter_mut().flatten().for_each(|peer| peer.lacks_inputs = has_news);
        }
    }
}

impl Peer {
    fn handle_note(&mut self, note: Note, aim: Option<(Position, u8)>) {
        let mut reader = Reader::new(&note);
        let is_current = Epoch::read(&mut reader).is_some_and(|it| Some(it) == self.epoch);
        let theirs = reader.array().map(i32::from_le_bytes).filter(|_| is_current);
        self.ahead = theirs.zip(aim).zip(self.path.rtt()).map(|((theirs, (own, rate)), rtt)| {
            let ahead = Position::sixteenths(theirs.wrapping_sub(own.in_sixteenths() as i32))
                + Position::covered_in(rtt / 2, rate);
            self.ahead.map_or(ahead, |before| before + (ahead - before) / 4)
        });
    }

    fn read_inputs<I: Input, M: Memory>(&self, bytes: &[u8], inputs: &mut InputTable<I, M>) {
        let mut reader = Reader::new(bytes);
        let header: Option<(Epoch, FrameId)> = reader.value();
        let Some((_, end)) = header.filter(|&(epoch, _)| Some(epoch) == self.epoch) else { return };
        while let Some((seat, back)) = reader.value::<(Seat, u8)>()
            && let Some(input) = reader.with_length().filter(|_| self.seats.contains(seat))
        {
            inputs.receive_early(seat, end - back.into(), input.rest());
        }
    }
}

fn write_note<I: Input, M: Memory>(stream: &OwnStream<I, M>) -> Option<Note> {
    let mut note = Note::default();
    let mut out = Writer::new(&mut note);
    stream.epoch.write(&mut out).ok()?;
    out.array((stream.aim?.0.in_sixteenths() as i32).to_le_bytes()).ok()?;
    Some(note)
}

fn surprises<'a, I: Input, M: Memory>(
    OwnStream { seats, inputs, .. }: &'a OwnStream<I, M>,
    frames: &Range<FrameId>,
) -> impl Iterator<Item = (Seat, FrameId, &'a I)> + use<'a, I, M> {
    (frames.start.0..frames.end.0).rev().map(FrameId).flat_map(move |frame| {
        seats.iter().filter_map(move |seat| Some((seat, frame, inputs.surprise(seat, frame)?)))
    })
}

/// Newest first, as many as fit.
fn write_inputs<I: Input, M: Memory>(
    stream: &OwnStream<I, M>,
    frames: &Range<FrameId>,
    out: &mut Writer,
) -> Result<(), Full> {
    out.value(&(stream.epoch, frames.end))?;
    for (seat, frame, input) in surprises(stream, frames) {
        let (start, place) = (out.len(), (seat, frames.end.since(frame) as u8));
        if out.value(&place).and_then(|()| out.with_length(|out| out.value(input))).is_err() {
            out.truncate(start);
            break;
        }
    }
    Ok(())
}
