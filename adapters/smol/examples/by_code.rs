//! A race of two seconds. One player opens a room, and a friend joins it with its code.
use fdsync_smol::{Frame, Game, RoomSettings, Session, Status};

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
    let (builder, arguments) = (Session::<Race>::builder(), Vec::from_iter(std::env::args()));
    let mut session = match &arguments[1..] {
        [server, name] => builder.create_room(server, name, RoomSettings::new(2))?,
        [server, name, code] => builder.join_room(server, name, code)?,
        _ => return Err("usage: by_code SERVER NAME [CODE]".into()),
    };
    session.client().ready(&())?;
    let mut shown = None;
    while session.client().confirmed_frame().0 < 120 {
        if session.code() != shown {
            shown = session.code().inspect(|code| println!("Room code: {code}"));
        }
        session.client().input(true);
        // It never blocks. Draw the `state()` of what it returns.
        if let Status::Disconnected(reason) = session.update().status() {
            return Err(reason.to_string().into());
        }
        session.wait(); // A display's vsync would do.
    }
    println!("{:?}", session.client().confirmed_state());
    Ok(())
}
