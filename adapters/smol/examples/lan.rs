//! Finds a room on the local network. Run `lan host` on one machine, and `lan find` on another.
use fdsync_smol::*;

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
struct Idle;

impl Game for Idle {
    type Input = ();
    const NAME: &'static str = "idle 1";

    fn step(&mut self, _: &mut Frame<Self>) {}
}

// A game for one household can ship with its key. Whoever has the game can then join.
const KEY: Key = Key::from_bytes(*b"the key of the game for one home");
const PORT: u16 = 7778;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (builder, settings) = (Session::<Idle>::builder(), RoomSettings::new(2));
    let mut session = match std::env::args().nth(1).as_deref() {
        Some("host") => {
            let grant = Grant::new("den".parse()?, "ann".parse()?, settings);
            builder.with_listed(true).host(format!("0.0.0.0:{PORT}").as_str(), &KEY, &grant)?
        }
        Some("find") => {
            let mut finder =
                RoomFinder::new::<Idle>(format!("255.255.255.255:{PORT}").as_str(), &())?;
            let (address, room) = loop {
                if let Some((address, listing)) = finder.poll().next() {
                    break (address, listing.room.clone());
                }
                std::thread::sleep(millis(10).into());
            };
            println!("found {room} at {address}");
            builder.connect_with_key(address, &KEY, &Grant::new(room, "bob".parse()?, settings))?
        }
        _ => return Err("usage: lan host|find".into()),
    };
    session.client().ready(&())?;
    while session.update().confirmed_frame() < FrameId(60) {
        if let Status::Disconnected(reason) = session.client().status() {
            return Err(reason.into());
        }
        session.wait();
    }
    Ok(())
}
