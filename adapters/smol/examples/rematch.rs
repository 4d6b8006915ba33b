//! A character select and a rematch. Two players on a server fight twice, on the same connections,
//! and change characters in between.

use std::error::Error;
use std::net::SocketAddr;
use std::thread;

use fdsync_smol::{
    Event, Frame, Grant, RoomSettings, Seat, Server, ServerConfig, Session, Setup, Simulation,
    Token, block_on, generate_key, mint_token,
};
use serde::{Deserialize, Serialize};

type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
enum Character {
    #[default]
    Knight,
    Giant,
}

#[derive(Clone, Serialize, Deserialize)]
struct Duel {
    characters: [Character; 2],
    health: [u8; 2],
}

impl Simulation for Duel {
    /// Whether the attack button is down.
    type Input = bool;
    type Command = ();
    type Effect = ();
    type Assets = ();
    type Choice = Character;
    /// The winner.
    type Outcome = Seat;

    const NAME: &'static str = "duel 1";

    fn start(setup: &Setup<Self>, (): &()) -> Self {
        let mut duel = Self { characters: Default::default(), health: [100; 2] };
        for (seat, character) in setup.choices() {
            duel.characters[seat.index()] = character;
        }
        duel
    }

    fn step(&mut self, frame: &mut Frame<Self>, (): &()) {
        for (seat, _) in frame.inputs().filter(|&(_, &attacks)| attacks) {
            let damage = match self.characters[seat.index()] {
                Character::Knight => 2,
                Character::Giant => 3,
            };
            let health = &mut self.health[1 - seat.index()];
            *health = health.saturating_sub(damage);
            if *health == 0 {
                return frame.end(seat);
            }
        }
    }
}

/// One player's program. It plays a match with each character and returns the winners.
fn play(server: SocketAddr, token: Token, picks: [Character; 2]) -> Fallible<Vec<Option<Seat>>> {
    let mut session = Session::<Duel>::builder().connect(server, token)?;
    let mut winners = Vec::new();
    session.client().ready(&picks[0])?;
    while winners.len() < picks.len() {
        session.wait();
        session.client().input(true);
        let mut client = session.update();
        while let Some(event) = client.poll_event() {
            match event {
                Event::MatchStarted => {
                    let lineup =
                        client.players().map(|it| format!("{} as {:?}", it.user, it.choice));
                    println!("{}", Vec::from_iter(lineup).join(" against "));
                }
                Event::MatchEnded { outcome, .. } => {
                    winners.push(outcome);
                    if let Some(next) = picks.get(winners.len()) {
                        client.ready(next)?;
                    }
                }
                Event::Disconnected(reason) => return Err(reason.into()),
                _ => {}
            }
        }
    }
    Ok(winners)
}

fn main() -> Fallible<()> {
    let key = generate_key()?;
    let mut server = Server::bind("127.0.0.1:0", key.clone(), ServerConfig::new())?;
    let address = server.local_addr();
    thread::spawn(move || while block_on(server.next_event()).is_some() {});

    let token = |user: &str| -> Fallible<Token> {
        Ok(mint_token(&key, &Grant::new("dojo".parse()?, user.parse()?, RoomSettings::new(2)))?)
    };
    let (ann, bob) = (token("ann")?, token("bob")?);
    let bob = thread::spawn(move || play(address, bob, [Character::Knight, Character::Giant]));
    let winners = play(address, ann, [Character::Giant, Character::Knight])?;
    assert_eq!(winners, bob.join().expect("bob's thread panicked")?);
    println!("both saw these seats win: {winners:?}");
    Ok(())
}
