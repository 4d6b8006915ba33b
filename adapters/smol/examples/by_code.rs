//! Two friends race for two seconds. One opens a room, and the other joins it with its code.
use fdsync_smol::*;

#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
struct Race([u32; 2]);

impl Game for Race {
    type Input = bool; // Whether the run button is down.
    const NAME: &'static str = "race 1";

    fn step(&mut self, frame: &mut Frame<Self>) {
        for (seat, &running) in frame.inputs() {
            self.0[seat.index()] += u32::from(running) * (1 + frame.rng().below(3));
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let server = serve()?; // A game ships with the address that `fdsync serve --open` prints.
    let mut ann = Session::<Race>::builder().create_room(&server, "ann", RoomSettings::new(2))?;
    let code = loop {
        let status = ann.update().status();
        match (ann.code(), status) {
            (Some(code), _) => break code.to_string(), // Such as KQ7-4FD. She tells Bob.
            (_, Status::Disconnected(reason)) => return Err(reason.into()),
            _ => ann.wait(),
        }
    };
    let mut bob = Session::<Race>::builder().join_room(&server, "bob", &code)?;
    ann.client().ready(&())?;
    bob.client().ready(&())?;
    loop {
        // Each player's own game loop does this once per rendered frame.
        for session in [&mut ann, &mut bob] {
            session.client().input(true);
            let client = session.update(); // Never blocks. Draw `client.state()`.
            if let (Some(race), 120..) = (client.confirmed_state(), client.confirmed_frame().0) {
                println!("{race:?}");
                return Ok(());
            }
        }
        ann.wait(); // A display's vsync would do.
    }
}

/// A server in this process, so that the example needs no other.
fn serve() -> Result<String, Error> {
    let mut server = Server::bind("127.0.0.1:0", generate_key()?, ServerConfig::new())?;
    let key = server.open_lobby(generate_key()?, LobbyConfig::new())?;
    let address = format!("{}#{key}", server.local_addr());
    std::thread::spawn(move || while block_on(server.next_event()).is_some() {});
    Ok(address)
}
