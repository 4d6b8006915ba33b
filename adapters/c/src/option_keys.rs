//! The keys of options, and the values of those that are no plain numbers.

/// How many players: 1 to 32, or 128 in a world, and 2 by default. With 0 and a store, the room has
/// no matches and only writers, as is the default for an FdsyncApp.
pub const FDSYNC_ROOM_SEATS: u32 = 1;
/// Logic frames a second: 10 to 120, 60 by default.
pub const FDSYNC_ROOM_RATE: u32 = 2;
/// When an input is declared missing: one of the FDSYNC_PACING_ values.
pub const FDSYNC_ROOM_PACING: u32 = 3;
/// How long the room waits for an input: 500 ms by default.
pub const FDSYNC_ROOM_TIMEOUT_MS: u32 = 4;
/// How long hybrid pacing waits for the last seat: 50 ms by default.
pub const FDSYNC_ROOM_GRACE_MS: u32 = 5;
/// Starts a match with this many players and lets others join it. By default it takes all seats.
pub const FDSYNC_ROOM_LATE_JOIN: u32 = 6;
/// How many may watch: up to 64, the default.
pub const FDSYNC_ROOM_SPECTATORS: u32 = 7;
/// Bytes of input and commands per seat and frame: 16 to 1,024, 256 by default.
pub const FDSYNC_ROOM_INPUT_BUDGET: u32 = 8;
/// The longest command, with 2 bytes for its length: up to 16 KiB, the default.
pub const FDSYNC_ROOM_MAX_COMMAND: u32 = 9;
/// How long a player may be silent before they leave the match: 1 to 255 s, 5 by default.
pub const FDSYNC_ROOM_SILENCE_SECS: u32 = 10;
/// How long their seat is then held: up to an hour, 120 s by default. In turns, it can be
/// FDSYNC_HOLD_ENDLESS.
pub const FDSYNC_ROOM_HOLD_SECS: u32 = 11;
/// Seats are held, and a server stores the game, for as long as the match lasts.
pub const FDSYNC_HOLD_ENDLESS: u32 = 0xffff;
/// The frame at which a match ends if the game has not ended it.
pub const FDSYNC_ROOM_LAST_FRAME: u32 = 12;
/// 0 if players may not pause.
pub const FDSYNC_ROOM_PAUSING: u32 = 13;
/// The size of the store: 1 KiB to 64 MiB. By default there is none, but 1 MiB for an FdsyncApp.
pub const FDSYNC_ROOM_STORE_BYTES: u32 = 14;
/// The longest value of a field: 16 bytes to 16 KiB, 256 by default.
pub const FDSYNC_ROOM_MAX_VALUE: u32 = 15;
/// 1 to have players send inputs straight to each other, which shows them each other's addresses.
pub const FDSYNC_ROOM_DIRECT_PATHS: u32 = 16;
/// Puts out a player who does nothing for so long: up to 600 s. By default nobody is.
pub const FDSYNC_ROOM_IDLE_SECS: u32 = 17;
/// 1 to show a guest's room, with its code, to anyone who lists rooms. A property does that too.
/// A host's room is then seen by fdsync_find_rooms.
pub const FDSYNC_ROOM_LISTED: u32 = 18;
/// 1 to run a guest's room in this process. Another player takes over when this one goes.
pub const FDSYNC_ROOM_HOSTED: u32 = 19;
/// 1 for a store that ends with its room, and is never stored.
pub const FDSYNC_ROOM_TRANSIENT_STORE: u32 = 20;
/// How many may write at a time in a room with no seats: up to 255, or by default 256.
pub const FDSYNC_ROOM_WRITERS: u32 = 21;
/// The largest datagram: 200 to 1,200 bytes, the default.
pub const FDSYNC_ROOM_MAX_DATAGRAM: u32 = 22;
/// Every how many frames hashes are compared: 10 to 24, 20 by default.
pub const FDSYNC_ROOM_CHECKPOINT_INTERVAL: u32 = 23;
/// How often a world's entities are sent: 5 times a second up to the rate, 15 by default.
pub const FDSYNC_ROOM_UPDATES_PER_SEC: u32 = 24;
/// The most entities that one client sees: 4 to 16,000, 512 by default.
pub const FDSYNC_ROOM_MAX_VISIBLE: u32 = 25;
/// Bytes set aside for each entity: up to 255, 64 by default. A larger entity takes more of the heap.
pub const FDSYNC_ROOM_MAX_ENTITY: u32 = 26;

/// How many seats the user takes: up to 8, 1 by default, and 0 to watch.
pub const FDSYNC_USER_LOCAL_PLAYERS: u32 = 100;
/// For how long a token lets its holder in: 3,600 s by default.
pub const FDSYNC_USER_TOKEN_SECS: u32 = 101;
/// 1 if the user owns the room. The guest who has created one does.
pub const FDSYNC_USER_OWNER: u32 = 102;
/// 1 if the user may call fdsync_add_player. A guest may, except in a quick match.
pub const FDSYNC_USER_ADDS_PLAYERS: u32 = 103;
/// The seat that the user takes. By default it is the lowest that is free.
pub const FDSYNC_USER_SEAT: u32 = 104;
/// 1 to watch as the room's referee, whose states are trusted over the players'. A room has one.
pub const FDSYNC_USER_REFEREE: u32 = 105;

/// Frames between giving an input and simulating it: up to 30, 2 by default.
pub const FDSYNC_CLIENT_INPUT_DELAY: u32 = 200;
/// Lets the delay follow the round trip, from FDSYNC_CLIENT_INPUT_DELAY up to this.
pub const FDSYNC_CLIENT_MAX_INPUT_DELAY: u32 = 201;
/// How many frames may be predicted: up to 64, 8 by default, and 0 for lockstep.
pub const FDSYNC_CLIENT_PREDICTION_WINDOW: u32 = 202;
/// The most new frames that one update simulates to catch up: at least 2, 16 by default.
pub const FDSYNC_CLIENT_MAX_STEPS: u32 = 203;
/// The largest state, with the players' last inputs: 64 bytes to 64 MiB. By default buffers grow to that.
pub const FDSYNC_CLIENT_MAX_SNAPSHOT: u32 = 204;
/// How long the first connection is tried for: 10,000 ms by default.
pub const FDSYNC_CLIENT_CONNECT_TIMEOUT_MS: u32 = 205;
/// How long a lost one is tried again for: by default as long as the seat is held.
pub const FDSYNC_CLIENT_RECONNECT_TIMEOUT_MS: u32 = 206;
/// 1 to compress the snapshots that this client gives.
pub const FDSYNC_CLIENT_SNAPSHOT_COMPRESSION: u32 = 207;
/// 0 to take no direct paths, even in a room that has them.
pub const FDSYNC_CLIENT_DIRECT_PATHS: u32 = 208;
/// 1 for a game with a store to go on trying through any outage, even in a match.
pub const FDSYNC_CLIENT_REJOINING: u32 = 209;
/// The most bytes a second that it sends: at least 2,000, a million by default.
pub const FDSYNC_CLIENT_SEND_LIMIT: u32 = 210;
/// How many events can wait to be polled: 8 to 65,535, 1,024 by default.
pub const FDSYNC_CLIENT_MAX_EVENTS: u32 = 211;
/// 1 to let a spectator blend between frames, as a player does.
pub const FDSYNC_CLIENT_SPECTATOR_BLENDING: u32 = 212;
/// The share of updates that entities are drawn late enough to wait for: 50 to 100, 95 by default.
pub const FDSYNC_CLIENT_INTERPOLATION_PERCENTILE: u32 = 213;
/// For how long an entity with no news moves on: up to 1,000 ms, 100 by default.
pub const FDSYNC_CLIENT_MAX_EXTRAPOLATION_MS: u32 = 214;
/// Over how long an error in a predicted entity fades: up to 1,000 ms, 150 by default.
pub const FDSYNC_CLIENT_SMOOTHING_MS: u32 = 215;
/// The distance beyond which it jumps instead: up to 32,767, 50 by default.
pub const FDSYNC_CLIENT_SNAP_DISTANCE: u32 = 216;

/// 1 to have a guest take the room over when this host goes. With FDSYNC_ROOM_HOSTED that is the default.
pub const FDSYNC_HOST_MIGRATION: u32 = 300;
/// 0 to let the hosting player's inputs count sooner than the others'.
pub const FDSYNC_HOST_HOLD_BACK: u32 = 301;
/// How many ids a world has for entities: up to 2^20, 4,096 by default.
pub const FDSYNC_HOST_MAX_ENTITIES: u32 = 302;
/// How far into the past a shot can be judged: up to 500 ms, 250 by default.
pub const FDSYNC_HOST_REWIND_MS: u32 = 303;
/// How far spectators of a game are kept behind: up to 120 s, none by default.
pub const FDSYNC_HOST_SPECTATOR_DELAY_SECS: u32 = 304;
/// The most bytes a second sent to one member: at least 2,000, four million by default.
pub const FDSYNC_HOST_SEND_LIMIT: u32 = 305;
/// The most bytes a second of commits taken from one member: at least 2,000, 64,000 by default.
pub const FDSYNC_HOST_WRITE_LIMIT: u32 = 306;

/// How many threads run a server's rooms: 1 to 256, 1 by default.
pub const FDSYNC_SERVER_THREADS: u32 = 400;
/// The most rooms that it has at a time: up to a million, 1,024 by default.
pub const FDSYNC_SERVER_MAX_ROOMS: u32 = 401;
/// The most players and spectators: at least 1, 16,384 by default.
pub const FDSYNC_SERVER_MAX_CONNECTIONS: u32 = 402;

/// Waits for a late seat up to the timeout, while its budget of waiting lasts. The default.
pub const FDSYNC_PACING_WAIT: u32 = 0;
/// Never waits.
pub const FDSYNC_PACING_OPTIMISTIC: u32 = 1;
/// Waits, but only briefly for the last seat.
pub const FDSYNC_PACING_HYBRID: u32 = 2;
/// Has no clock: a frame is played once every player has given one input.
pub const FDSYNC_PACING_TURNS: u32 = 3;
/// Waits for every input up to the timeout, however much that slows the match.
pub const FDSYNC_PACING_WAIT_FOR_ALL: u32 = 4;
/// For a world, and its default. A token for a world's room must name it.
pub const FDSYNC_PACING_STATE_SYNC: u32 = 5;
