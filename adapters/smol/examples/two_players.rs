//! Two players race for two seconds. One hosts the room, and the other joins it over UDP.
use fdsync_smol::{Frame, Game, Grant, RoomSettings, Session, generate_key, mint_token};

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
    let (key, settings) = (generate_key()?, RoomSettings::new(2));
    let ann = Grant::new("track".parse()?, "ann".parse()?, settings);
    let bob = Grant::new("track".parse()?, "bob".parse()?, settings);
    let mut host = Session::<Race>::builder().host("127.0.0.1:0", &key, &ann)?;
    let address = host.local_addr().ok_or("no socket")?;
    let mut guest = Session::<Race>::builder().connect(address, mint_token(&key, &bob)?)?;
    host.client().ready(&())?;
    guest.client().ready(&())?;
    loop {
        // Each player's own game loop does this once per rendered frame.
        for session in [&mut host, &mut guest] {
            session.client().input(true);
            let client = session.update(); // Never blocks. Draw `client.state()`.
            if let (Some(race), 120..) = (client.confirmed_state(), client.confirmed_frame().0) {
                println!("{race:?}");
                return Ok(());
            }
        }
        host.wait(); // A display's vsync would do.
    }
}
