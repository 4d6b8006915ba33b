//! What a guest types, what it asks, and any datagram between it and a lobby service.

use fdsync_core::lobby::{
    GameId, Guest, LobbyAnswer, LobbyGate, LobbyKnock, RoomCode, RoomOptions, RoomRequest,
    split_address,
};
use fdsync_core::{Instant, Key, MAX_DATAGRAM};

use crate::games::{SETTINGS, Tally};

const NOW: Instant = Instant::ZERO;

/// The input is tried as a text, as a datagram at each step of an exchange, and as the request and
/// the answer of that.
pub fn take(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let _ = split_address(&text);
    if let Ok(code) = text.parse::<RoomCode>() {
        assert_eq!(code.to_string().parse(), Ok(code));
    }
    let asked =
        postcard::take_from_bytes::<RoomRequest>(input).ok().filter(|it| it.0.check().is_ok());
    let (request, rest) = asked.clone().unwrap_or((RoomRequest::Quick(SETTINGS), input));
    let mut gate = LobbyGate::new(Key::from_bytes([1; 32]), [2; 32]);
    let asker = (Key::from_bytes([3; 32]), GameId::of::<Tally>(&()));
    let mut guest =
        Guest::new(NOW, asker, Some(gate.public_key()), request.clone(), [4; 32]).unwrap();
    let (mut buffer, mut has_arrived) = ([0; MAX_DATAGRAM], false);
    for _ in 0..3 {
        if let LobbyKnock::Reply(reply) = gate.handle_datagram(NOW, &9, input) {
            assert!(reply.len() <= input.len(), "a stranger is amplified");
        }
        guest.handle_datagram(NOW, Guest::ROOM, &mut input.to_vec());
        let Some((_, len)) = guest.poll_transmit(NOW, &mut buffer) else { break };
        let reply = match gate.handle_datagram(NOW, &0, &buffer[..len]) {
            LobbyKnock::Reply(reply) => Some(reply),
            LobbyKnock::Request(sealed) => gate.open(NOW, 0, sealed).and_then(|opened| {
                assert_eq!(opened.request, request);
                has_arrived = true;
                let answer = postcard::from_bytes::<LobbyAnswer>(rest)
                    .ok()
                    .filter(|_| rest.len() <= 1000)?;
                Some(gate.answer(opened.id, &answer)?.1)
            }),
            _ => None,
        };
        reply
            .into_iter()
            .for_each(|mut reply| _ = guest.handle_datagram(NOW, Guest::ROOM, &mut reply));
    }
    has_arrived && asked.is_some()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let code: RoomCode = "KQ7-4FD".parse().unwrap();
    let pass = fdsync_core::lobby::LobbyKeys::new(Key::from_bytes([1; 32]))
        .relay_pass(&"den".parse().unwrap(), 1);
    let exchanges = [
        (
            RoomRequest::Create(RoomOptions::new(SETTINGS).with_property("map", "caves")),
            LobbyAnswer::Token(code.clone(), vec![1; 90]),
        ),
        (RoomRequest::Join(code.clone()), LobbyAnswer::Relay(code, pass)),
        (RoomRequest::List([].into(), None), LobbyAnswer::Rooms(Vec::new(), false)),
    ];
    exchanges.iter().map(|it| postcard::to_allocvec(it).unwrap()).collect()
}
