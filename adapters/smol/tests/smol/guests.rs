//! Guests of a lobby service.

use std::net::UdpSocket;

use fdsync_smol::*;

use crate::kit::*;
use crate::server::Running;

const DUEL: RoomSettings = RoomSettings::new(2);

fn open(listen: &str) -> (Running, String) {
    let mut server = Server::bind(listen, KEY, ServerConfig::new()).unwrap();
    let key = server.open_lobby(generate_key().unwrap(), LobbyConfig::new()).unwrap();
    let address = format!("{}#{key}", server.local_addr());
    (Running::of(server), address)
}

fn guest() -> SessionBuilder<Sums> {
    Player::builder().with_identity(generate_key().unwrap())
}

fn code_of(player: &mut Player) -> String {
    while player.code().is_none() {
        assert!(!matches!(player.update().status(), Status::Disconnected(_)));
        player.wait();
    }
    player.code().unwrap().to_string()
}

#[test]
fn a_hosted_room_is_listed_and_reached_directly_on_both_families_and_ends_with_its_host() {
    for listen in ["127.0.0.1:0", "[::1]:0"] {
        let (_server, address) = open(listen);
        let options = RoomOptions::new(DUEL.with_direct_paths(true)).with_property("map", "caves");
        let mut ann = ready(guest().host_room(&address, "ann", options));
        let code = loop {
            let mut list = RoomList::new::<Sums>(&address, &(), &[("map", "caves")]).unwrap();
            while list.poll().is_none() {
                ann.wait();
            }
            if let [room] = list.poll().unwrap().unwrap() {
                break room.code.to_string();
            }
        };
        let mut bob = ready(guest().join_room(&address, "bob", &code));
        play_frames(&mut [&mut ann, &mut bob], 60);
        assert_eq!(
            (bob.uses_relay(), bob.direct_peers(), ann.direct_peers()),
            (false, (1, 1), (1, 1))
        );
        assert_eq!(
            Vec::from_iter(bob.client().players().map(|it| it.name.to_owned())),
            ["ann", "bob"]
        );
        drop(ann);
        assert_eq!(fate(&mut bob), Disconnect::Closed);
    }
}

#[test]
fn one_who_refuses_direct_paths_stays_on_the_relay() {
    let (_server, address) = open("127.0.0.1:0");
    let mut ann = ready(guest().host_room(&address, "ann", DUEL.with_direct_paths(true)));
    let shy = guest().with_client_config(ClientConfig::new().with_direct_paths(false));
    let mut bob = ready(shy.join_room(&address, "bob", &code_of(&mut ann)));
    play_frames(&mut [&mut ann, &mut bob], 60);
    assert_eq!((bob.uses_relay(), ann.direct_peers()), (true, (0, 0)));
}

fdsync_smol::schema! {
    const SCHEMA;
    struct Note { TEXT: String [owner] }
}

struct Notes;

impl StoreApp for Notes {
    const NAME: &'static str = "notes 1";
    const SCHEMA: Schema = SCHEMA;
}

fn write(session: &mut Session<StoreOnly<Notes>>, text: &str) -> Result<(), StoreError> {
    while session.update().status() == Status::Connecting
        || session.client().store().loading().is_some()
    {
        session.wait();
    }
    let mut client = session.client();
    let mut store = client.store();
    if !store.contains::<Note>("note") {
        store.create::<Note>("note");
    }
    store.set("note", Note::TEXT, &text.to_owned());
    store.commit().map(drop)
}

#[test]
fn a_guest_keeps_its_objects_through_a_restart_and_its_namesake_does_not_get_them() {
    let (_server, address) = open("127.0.0.1:0");
    let (builder, name) = (Session::<StoreOnly<Notes>>::builder, "../Ann of the notes");
    let mut ann = builder().create_room(&address, name, RoomSettings::store_only(4096)).unwrap();
    write(&mut ann, "mine").unwrap();
    let code = ann.code().unwrap().to_string();
    drop(ann);
    let mut other =
        builder().with_identity(generate_key().unwrap()).join_room(&address, name, &code).unwrap();
    assert_eq!(write(&mut other, "stolen"), Err(StoreError::NotPermitted));
    assert_eq!(
        write(&mut builder().join_room(&address, name, &code).unwrap(), "still mine"),
        Ok(())
    );
}

#[test]
fn a_backends_key_cannot_mint_a_guest() {
    let (server, address) = open("127.0.0.1:0");
    let mut ann = ready(guest().create_room(&address, "ann", DUEL));
    play_until(&mut [&mut ann], |client| client.players().count() == 1);
    let user = ann.client().players().next().unwrap().user.to_string();
    assert_eq!(
        fate(&mut join(server.address, &grant("den", &user, DUEL))),
        Disconnect::TokenDamaged
    );
    play_until(&mut [&mut join(server.address, &grant("~den", "~bob", DUEL))], |it| {
        it.status() == Status::Lobby
    });
}

#[test]
fn no_call_waits_for_a_server_and_a_silent_one_is_a_timeout() {
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = format!("{}#{}", silent.local_addr().unwrap(), PublicKey::of(&KEY));
    let mut list = RoomList::new::<Sums>(&address, &(), &[]).unwrap();
    assert!(list.poll().is_none());
    let hasty = guest().with_client_config(ClientConfig::new().with_connect_timeout(millis(300)));
    let mut ann = hasty.quick_match(&address, "ann", DUEL).unwrap();
    assert_eq!(ann.code(), None);
    assert_eq!(fate(&mut ann), Disconnect::TimedOut);
    assert!(matches!(
        guest().create_room(&address, " ", DUEL),
        Err(Error::Lobby(LobbyError::BadName))
    ));
}
