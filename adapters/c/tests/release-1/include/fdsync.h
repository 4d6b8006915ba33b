// FDSync for C and C++. docs/engines.md is the manual.
//
// Pointers
//   - An argument stays the caller's. It must be valid for the call, and is not kept, but for
//     FdsyncGame's `world` and functions. It may be NULL only where that is said, or with a length
//     of 0. Text is UTF-8 and ends with a zero byte.
//   - What the library hands out stays the library's, and each function says for how long it is
//     valid. Only a session is ever freed, with fdsync_free. Bytes have no particular alignment.
// Threads
//   - Any thread may use a session, one at a time. The game's functions run only inside
//     fdsync_update, fdsync_replay_step and fdsync_replay_seek, on the caller's thread.
// Errors
//   - A result below zero is an error, and fdsync_error_message says why.
//   - No Rust panic leaves a function. No exception or longjmp may leave one of the game's.
// Later releases
//   - They may add functions, options, stats, errors, statuses and events. Numbers never change.
//   - A struct grows only at its end, and with a new FDSYNC_VERSION. A session keeps to the layout
//     that its FdsyncGame's `version` names, so a program needs no rebuild for a newer library.

#ifndef FDSYNC_H
#define FDSYNC_H

// Made by cbindgen from adapters/c/src. Run `adapters/c/check --renew-header` after a change.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Stands for no seat.
#define FDSYNC_NO_SEAT 4294967295

// Names the layout of this header's structs.
#define FDSYNC_VERSION 1

// A buffer of this size holds any token.
#define FDSYNC_TOKEN_SIZE 512

// How many players: 1 to 32, 2 by default.
#define FDSYNC_ROOM_SEATS 1

// Logic frames a second: 10 to 120, 60 by default.
#define FDSYNC_ROOM_RATE 2

// When an input is declared missing: one of the FDSYNC_PACING_ values.
#define FDSYNC_ROOM_PACING 3

// How long the room waits for an input: 500 ms by default.
#define FDSYNC_ROOM_TIMEOUT_MS 4

// How long hybrid pacing waits for the last seat: 50 ms by default.
#define FDSYNC_ROOM_GRACE_MS 5

// Starts a match with this many players and lets others join it. By default it takes all seats.
#define FDSYNC_ROOM_LATE_JOIN 6

// How many may watch: up to 64, the default.
#define FDSYNC_ROOM_SPECTATORS 7

// Bytes of input and commands per seat and frame: 16 to 1,024, 256 by default.
#define FDSYNC_ROOM_INPUT_BUDGET 8

// The longest command, with 2 bytes for its length: up to 16 KiB, the default.
#define FDSYNC_ROOM_MAX_COMMAND 9

// How long a player may be silent before they leave the match: 1 to 255 s, 5 by default.
#define FDSYNC_ROOM_SILENCE_SECS 10

// How long their seat is then held: up to an hour, 120 s by default.
#define FDSYNC_ROOM_HOLD_SECS 11

// The frame at which a match ends if the game has not ended it.
#define FDSYNC_ROOM_LAST_FRAME 12

// 0 if players may not pause.
#define FDSYNC_ROOM_PAUSING 13

// The size of the store: 1 KiB to 64 MiB. By default there is none.
#define FDSYNC_ROOM_STORE_BYTES 14

// The longest value of a field: 16 bytes to 16 KiB, 256 by default.
#define FDSYNC_ROOM_MAX_VALUE 15

// How many seats the user takes: up to 8, 1 by default, and 0 to watch.
#define FDSYNC_USER_LOCAL_PLAYERS 100

// For how long a token lets its holder in: 3,600 s by default.
#define FDSYNC_USER_TOKEN_SECS 101

// Frames between giving an input and simulating it: up to 30, 2 by default.
#define FDSYNC_CLIENT_INPUT_DELAY 200

// Lets the delay follow the round trip, from FDSYNC_CLIENT_INPUT_DELAY up to this.
#define FDSYNC_CLIENT_MAX_INPUT_DELAY 201

// How many frames may be predicted: up to 64, 8 by default, and 0 for lockstep.
#define FDSYNC_CLIENT_PREDICTION_WINDOW 202

// The most new frames that one update simulates to catch up: at least 2, 16 by default.
#define FDSYNC_CLIENT_MAX_STEPS 203

// The largest state, with the players' last inputs: 64 bytes to 64 MiB, 1 MiB by default.
#define FDSYNC_CLIENT_MAX_SNAPSHOT 204

// How long the first connection is tried for: 10,000 ms by default.
#define FDSYNC_CLIENT_CONNECT_TIMEOUT_MS 205

// How long a lost one is tried again for: by default as long as the seat is held.
#define FDSYNC_CLIENT_RECONNECT_TIMEOUT_MS 206

// 1 to compress the snapshots that this client gives.
#define FDSYNC_CLIENT_SNAPSHOT_COMPRESSION 207

// Waits for everyone, up to the timeout. The default.
#define FDSYNC_PACING_WAIT 0

// Never waits.
#define FDSYNC_PACING_OPTIMISTIC 1

// Waits, but only briefly for the last seat.
#define FDSYNC_PACING_HYBRID 2

// Has no clock: a frame is played once every player has given one input.
#define FDSYNC_PACING_TURNS 3

// The smoothed round trip to the room, in microseconds.
#define FDSYNC_STAT_RTT_MICROS 1

// How many of the last few hundred datagrams were lost, in thousandths.
#define FDSYNC_STAT_LOSS_PER_MILLE 2

// Frames between giving an input and simulating it.
#define FDSYNC_STAT_INPUT_DELAY 3

// Times that a prediction was wrong.
#define FDSYNC_STAT_ROLLBACKS 4

// Logic ticks on which the session could not advance.
#define FDSYNC_STAT_STALLED_TICKS 5

// Times that it connected again.
#define FDSYNC_STAT_RECONNECTS 6

// Desyncs that it was told of, its own and others'.
#define FDSYNC_STAT_DESYNCS 7

// Bytes sent, without the transport's headers.
#define FDSYNC_STAT_BYTES_SENT 8

// Bytes received, likewise.
#define FDSYNC_STAT_BYTES_RECEIVED 9

// How many frames are left to catch up on, while it is syncing.
#define FDSYNC_STAT_FRAMES_BEHIND 10

// In turns, the local players whose move the room waits for, with bit N for player N.
#define FDSYNC_STAT_AWAITED_PLAYERS 11

// 1 if the room has answered every commit, so that leaving loses nothing.
#define FDSYNC_STAT_STORE_SETTLED 12

// The port of its socket, which a host tells its guests; 0 if it has none.
#define FDSYNC_STAT_PORT 13

// Logic frames a second; 0 before the room has let it in. A replay has this too.
#define FDSYNC_STAT_RATE 14

// The last frame of a replay, which alone has this.
#define FDSYNC_STAT_LAST_FRAME 15

// Only the newest value travels. For up to 8 fields of a kind, with no merge rule.
#define FDSYNC_FIELD_REALTIME 1

// Only the user who created the object, and the room, may write it.
#define FDSYNC_FIELD_OWNER 2

// Only the room may write it.
#define FDSYNC_FIELD_ROOM 4

// A number to which fdsync_store_merge adds.
#define FDSYNC_FIELD_SUM 8

// A number that keeps the greatest that was merged into it.
#define FDSYNC_FIELD_MAX 16

// A number that keeps the least that was merged into it.
#define FDSYNC_FIELD_MIN 32

// The id of a commit that the room will not answer, since it has only realtime fields or nothing.
#define FDSYNC_NO_COMMIT 4294967295

// How a call went. Later releases may add errors.
enum FdsyncResult
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // It worked.
  FDSYNC_OK = 0,
  // There is nothing, or nothing more, to give. This is no error.
  FDSYNC_NONE = 1,
  // An argument is NULL, out of range or malformed.
  FDSYNC_ERROR_ARGUMENT = -1,
  // The call makes no sense for this session, or at this time.
  FDSYNC_ERROR_STATE = -2,
  // Another call is using the session: on another thread, or around the game's function.
  FDSYNC_ERROR_BUSY = -3,
  // The library has a bug. The session can only be freed.
  FDSYNC_ERROR_PANIC = -4,
  // A file, a socket or an address could not be used.
  FDSYNC_ERROR_SYSTEM = -5,
  // Something exceeds its limit, or the caller's buffer.
  FDSYNC_ERROR_TOO_LARGE = -6,
  // Too much waits to be sent. Try again later.
  FDSYNC_ERROR_BACKLOG = -7,
  // The game's `load` refused a state.
  FDSYNC_ERROR_LOAD = -8,
  // The file is damaged, or of another kind or a newer version.
  FDSYNC_ERROR_BAD_FILE = -9,
  // The game came to another state than the others, or than its replay.
  FDSYNC_ERROR_DIVERGED = -10,
  // The room or the file is of a game with another name, assets or fields.
  FDSYNC_ERROR_OTHER_GAME = -11,
  // The token is malformed, expired or of another key.
  FDSYNC_ERROR_TOKEN = -12,
  // The room, the server or the store is full.
  FDSYNC_ERROR_FULL = -13,
  // The server never answered, or stopped answering.
  FDSYNC_ERROR_TIMED_OUT = -14,
  // The room was closed, its host left or its server is going down.
  FDSYNC_ERROR_CLOSED = -15,
  // The user was removed from the room, or has joined it from somewhere else.
  FDSYNC_ERROR_REMOVED = -16,
  // The server refused for another reason.
  FDSYNC_ERROR_REFUSED = -17,
  // This user may not write that field.
  FDSYNC_ERROR_NOT_PERMITTED = -18,
  // The object that was written to does not exist.
  FDSYNC_ERROR_NO_SUCH_OBJECT = -19,
  // A field did not hold the expected value.
  FDSYNC_ERROR_COMPARE_FAILED = -20,
  // The room has lost track of whether it applied the commit.
  FDSYNC_ERROR_FORGOTTEN = -21,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FdsyncResult FdsyncResult;
#else
typedef int32_t FdsyncResult;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What happened. Each names the members of FdsyncEvent that it sets. Later releases may add to it.
enum FdsyncEventType
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // The room has let the session in, for the first time or again.
  FDSYNC_EVENT_CONNECTED = 0,
  // The room has fallen silent, and the session is trying to get back in.
  FDSYNC_EVENT_RECONNECTING = 1,
  // The session is out for good: `error`, `message`.
  FDSYNC_EVENT_DISCONNECTED = 2,
  // What fdsync_player says of `seat` has changed.
  FDSYNC_EVENT_SEAT_CHANGED = 3,
  // The session has a state of a new match.
  FDSYNC_EVENT_MATCH_STARTED = 4,
  // The match ended with `frame`. `data` is its outcome, or NULL if it was cut short.
  FDSYNC_EVENT_MATCH_ENDED = 5,
  // The player of `seat` entered the match, or returned, at `frame`.
  FDSYNC_EVENT_JOINED = 6,
  // The player of `seat` left the match at `frame`.
  FDSYNC_EVENT_LEFT = 7,
  // The match stands still after `frame`.
  FDSYNC_EVENT_PAUSED = 8,
  // The match goes on with `frame`.
  FDSYNC_EVENT_RESUMED = 9,
  // Play this effect now: `key`, `data`. It will be confirmed or cancelled.
  FDSYNC_EVENT_EFFECT_PREDICTED = 10,
  // A predicted effect really happened: `key`, `data`, `frame`.
  FDSYNC_EVENT_EFFECT_CONFIRMED = 11,
  // A predicted effect did not happen after all: `key`, `data`.
  FDSYNC_EVENT_EFFECT_CANCELLED = 12,
  // The command of `seat` whose id is `key` is in `frame`.
  FDSYNC_EVENT_COMMAND_LANDED = 13,
  // The input of `seat` exceeds the room's budget, and was not sent.
  FDSYNC_EVENT_INPUT_TOO_LARGE = 14,
  // The state of `seat` differs from `frame` on; with FDSYNC_NO_SEAT, this session's. It is
  // healed.
  FDSYNC_EVENT_DESYNC = 15,
  // The state was replaced by a snapshot of `frame`. Skipped frames have no events.
  FDSYNC_EVENT_RESTORED = 16,
  // As many events as `key` were dropped, since 1,024 were waiting.
  FDSYNC_EVENT_MISSED = 17,
  // The recording of this match has stopped: `error`, `message`.
  FDSYNC_EVENT_RECORDING_FAILED = 18,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FdsyncEventType FdsyncEventType;
#else
typedef uint32_t FdsyncEventType;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Where a session stands. Later releases may add to it.
enum FdsyncStatus
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // It has not been let in yet.
  FDSYNC_STATUS_CONNECTING = 0,
  // It is in the room, before a match or after one.
  FDSYNC_STATUS_LOBBY = 1,
  // It is in a match, and waits for a state or is catching up.
  FDSYNC_STATUS_SYNCING = 2,
  // The match, or the replay, runs.
  FDSYNC_STATUS_PLAYING = 3,
  // The match is paused.
  FDSYNC_STATUS_PAUSED = 4,
  // It has lost the room and is trying to get back in.
  FDSYNC_STATUS_RECONNECTING = 5,
  // It is out for good.
  FDSYNC_STATUS_DISCONNECTED = 6,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FdsyncStatus FdsyncStatus;
#else
typedef uint32_t FdsyncStatus;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What happened to the store. Each names the members of FdsyncStoreEvent that it sets. Later
// releases may add to it.
enum FdsyncStoreEventType
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // The whole store has arrived, or events were dropped. Read what is needed anew.
  FDSYNC_STORE_LOADED = 0,
  // An object came to exist: `kind`, `object`, and as `data` the name of any owner.
  FDSYNC_STORE_CREATED = 1,
  // An object is gone: `kind`, `object`.
  FDSYNC_STORE_DELETED = 2,
  // A field has a new value: `kind`, `object`, `field`, `frame`, and `data` or `number`.
  FDSYNC_STORE_SET = 3,
  // A local write lost to another, or to a deletion. The same, with the value that lost.
  FDSYNC_STORE_OVERRULED = 4,
  // The room has applied a local commit: `commit`.
  FDSYNC_STORE_COMMITTED = 5,
  // The room has refused a local commit: `commit`, `error`, `message`.
  FDSYNC_STORE_REFUSED = 6,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FdsyncStoreEventType FdsyncStoreEventType;
#else
typedef uint32_t FdsyncStoreEventType;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// One machine's part in a room, or a replay that is being played.
typedef struct FdsyncSession FdsyncSession;

// Bytes that the library owns.
typedef struct FdsyncBytes {
  // NULL if there are none to give.
  const void *data;
  // How many there are.
  size_t len;
} FdsyncBytes;

// Something that happened. Its pointers are valid until the next fdsync_poll_event or fdsync_free.
typedef struct FdsyncEvent {
  // What, which says which other members count.
  FdsyncEventType type;
  // A seat, or FDSYNC_NO_SEAT.
  uint32_t seat;
  // A frame, or 0.
  uint32_t frame;
  // An error, or FDSYNC_OK.
  FdsyncResult error;
  // An effect's key or another number, or 0.
  uint64_t key;
  // The game's bytes, or NULL.
  struct FdsyncBytes data;
  // The error's message, or "".
  const char *message;
} FdsyncEvent;

// Who has a seat. Its pointers are valid until the next fdsync_player or fdsync_free.
typedef struct FdsyncPlayer {
  // The user's name.
  const char *user;
  // What they last readied up with. Check its length.
  struct FdsyncBytes choice;
  // False while the seat is only held for them.
  bool is_connected;
  // Whether they are ready for the next match.
  bool is_ready;
} FdsyncPlayer;

// One logic frame, lent to `start` or `step` for that call. Sets of seats have bit N for seat N.
typedef struct FdsyncFrame {
  // Its number: 0 in `start`.
  uint32_t id;
  // Logic frames a second.
  uint32_t rate;
  // The seats whose players are in the match.
  uint32_t seats;
  // Those who enter the match in this frame, or return to it. In `start`, everyone.
  uint32_t joined;
  // Those who were in the frame before and are not in this one.
  uint32_t left;
  // The library's.
  void *inner;
} FdsyncFrame;

// One setting. A function takes an array of them and uses those that concern it: FDSYNC_ROOM_ keys
// to open a room or mint a token, FDSYNC_USER_ keys for its user, and FDSYNC_CLIENT_ keys to play.
typedef struct FdsyncOption {
  // Which. Of a key that is there twice, the last counts.
  uint32_t key;
  // Its value.
  uint32_t value;
} FdsyncOption;

// One field of one kind of object. A game has up to 16 kinds of up to 32 fields. To keep saved
// stores loading, add fields only at the end of the array.
typedef struct FdsyncField {
  // The kind's name.
  const char *kind;
  // The field's name.
  const char *name;
  // FDSYNC_FIELD_ flags, or 0 for bytes that anyone may write and that always arrive.
  uint32_t flags;
} FdsyncField;

// A game. It is copied when a session begins.
typedef struct FdsyncGame {
  // Set it to FDSYNC_VERSION.
  uint32_t version;
  // Its name and version. A room refuses a client with another.
  const char *name;
  // A hash of the maps and tables that the rules depend on, or 0. Likewise.
  uint64_t assets_hash;
  // The caller's, and passed to the functions below. It must outlive the session, and no other
  // session may have it. Only these functions may change what `save` writes. It may be NULL.
  void *world;
  // Makes the world that of frame 0, whatever it held. `frame` is valid for the call.
  void (*start)(void *world, struct FdsyncFrame *frame);
  // Advances the world by one frame, depending on nothing but the two. Likewise.
  void (*step)(void *world, struct FdsyncFrame *frame);
  // Returns the size of the world's state, and writes it if that is at most `size`. Otherwise it
  // is called again with more. The bytes are hashed, so they hold no padding and no pointer.
  size_t (*save)(void *world, void *buffer, size_t size);
  // Replaces the world with what `save` wrote, perhaps on another player's machine: check it,
  // and return false to refuse it, which ends the session. `data` is valid for the call.
  bool (*load)(void *world, const void *data, size_t len);
  // The fields of the store.
  const struct FdsyncField *fields;
  // How many there are; 0 for no store.
  size_t field_count;
} FdsyncGame;

// What there is to draw. Its bytes are what `save` wrote. They are valid until the session next
// fills a view, or is freed.
typedef struct FdsyncView {
  // Where the session stands.
  FdsyncStatus status;
  // The local players' seats, with bit N for seat N. The lowest is that of player 0.
  uint32_t local_seats;
  // The frame of `state`.
  uint32_t frame;
  // The frame of `confirmed_state`.
  uint32_t confirmed_frame;
  // How far to blend from `previous_state` to `state` for smooth motion, from 0 to 1.
  float blend;
  // The newest state, with predictions, which the world now holds. NULL while there is none.
  struct FdsyncBytes state;
  // The state one frame before it. In a replay, `state` again.
  struct FdsyncBytes previous_state;
  // The newest state that no rollback can change.
  struct FdsyncBytes confirmed_state;
} FdsyncView;

// Something that happened to the store. Its pointers are NULL unless its type sets them, and valid
// until the next fdsync_store_poll_event or fdsync_free.
typedef struct FdsyncStoreEvent {
  // What, which says which other members count.
  FdsyncStoreEventType type;
  // A commit's id, or FDSYNC_NO_COMMIT.
  uint32_t commit;
  // The frame that the writer had confirmed, or that of the effect which wrote the field.
  uint32_t frame;
  // An error, or FDSYNC_OK.
  FdsyncResult error;
  // The error's message.
  const char *message;
  // The object's kind.
  const char *kind;
  // The object's name.
  const char *object;
  // The field's name.
  const char *field;
  // The value of a field with no merge rule. It comes from a player, so check its length.
  struct FdsyncBytes data;
  // The value of a field with a merge rule.
  int64_t number;
  // Whether this user made the change.
  bool is_local;
} FdsyncStoreEvent;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Gives the next thing that has happened, or FDSYNC_NONE. Take them all after each update.
FdsyncResult fdsync_poll_event(struct FdsyncSession *session, struct FdsyncEvent *event);

// Gives the next of the frames that the last update or replay step confirmed, or FDSYNC_NONE. Its
// hash covers the whole match so far. `frame` and `hash` may be NULL.
FdsyncResult fdsync_poll_confirmed(struct FdsyncSession *session, uint32_t *frame, uint64_t *hash);

// Tells who has a seat, or FDSYNC_NONE if it is free. A replay knows only the name.
FdsyncResult fdsync_player(struct FdsyncSession *session,
                           uint32_t seat,
                           struct FdsyncPlayer *player);

// Copies what a seat holds in this frame to `buffer`, cut or padded with zeros to `size`, and its
// taps to `taps`, which may be NULL. FDSYNC_NONE, with all zero, if the seat is not in `seats`.
FdsyncResult fdsync_frame_input(const struct FdsyncFrame *frame,
                                uint32_t seat,
                                void *buffer,
                                size_t size,
                                uint32_t *taps);

// Copies what a seat readied up with to `buffer`, cut or padded with zeros to `size`.
// FDSYNC_NONE, with all zero, if the seat is not in `joined`.
FdsyncResult fdsync_frame_choice(const struct FdsyncFrame *frame,
                                 uint32_t seat,
                                 void *buffer,
                                 size_t size);

// Gives one of the commands that land in this frame, counted from 0, or FDSYNC_NONE past the last.
// Its bytes are valid as long as the frame. They come from a player, so check their length.
// `seat` and `command` may be NULL.
FdsyncResult fdsync_frame_command(const struct FdsyncFrame *frame,
                                  size_t index,
                                  uint32_t *seat,
                                  struct FdsyncBytes *command);

// A random number below `limit`, or of 32 bits if that is 0. It is the same for every player, and
// comes from the match's seed, the frame and its inputs, so nobody can know it ahead.
uint32_t fdsync_frame_random(struct FdsyncFrame *frame, uint32_t limit);

// As fdsync_frame_random, from the seed and the frame alone, so a misprediction does not change
// it.
uint32_t fdsync_frame_steady_random(struct FdsyncFrame *frame, uint32_t limit);

// Tells the game loop of a sound or the like, once, however often the frame is simulated. Make the
// key from what happened and to whom: the same key a few frames away is the same effect.
FdsyncResult fdsync_frame_emit(struct FdsyncFrame *frame,
                               uint64_t key,
                               const void *data,
                               size_t len);

// Makes this the last frame of the match. FDSYNC_EVENT_MATCH_ENDED will carry the outcome.
FdsyncResult fdsync_frame_end(struct FdsyncFrame *frame, const void *outcome, size_t len);

// Writes a new secret key to a file that only its owner can read. It never overwrites.
FdsyncResult fdsync_create_key(const char *key_file);

// Writes a token to `buffer`, as text. It lets `user` into `room` on the server or host that has
// this key, and the first token of a room sets its options. Names have 1 to 32 bytes.
FdsyncResult fdsync_mint_token(const char *key_file,
                               const char *room,
                               const char *user,
                               const struct FdsyncOption *options,
                               size_t option_count,
                               char *buffer,
                               size_t size);

// Joins the room that `token` names. `server` is HOST:PORT for UDP, or a ws:// or wss:// URL. It
// waits only to look up a host name, and fdsync_update tells how the connection fares. For a room
// with an input budget over 256 bytes or a store over 4 MiB, pass those options here too.
//
// `*session` is the caller's to free with fdsync_free. After an error it is NULL.
FdsyncResult fdsync_connect(const struct FdsyncGame *game,
                            const char *server,
                            const char *token,
                            const struct FdsyncOption *options,
                            size_t option_count,
                            struct FdsyncSession **session);

// Opens `room` in this process, at a UDP address such as "[::]:7777", and joins it as `user`.
// Others get in with tokens of the same key. `*session` is as for fdsync_connect.
FdsyncResult fdsync_host(const struct FdsyncGame *game,
                         const char *listen,
                         const char *key_file,
                         const char *room,
                         const char *user,
                         const struct FdsyncOption *options,
                         size_t option_count,
                         struct FdsyncSession **session);

// Plays with no socket. Every seat, of up to 8, is a local player's. `*session` is as for
// fdsync_connect.
FdsyncResult fdsync_offline(const struct FdsyncGame *game,
                            const struct FdsyncOption *options,
                            size_t option_count,
                            struct FdsyncSession **session);

// Opens a recording, and stops before its first frame. Its effects come as events, and its store
// can be read. `*session` is as for fdsync_connect.
FdsyncResult fdsync_replay_open(const struct FdsyncGame *game,
                                const char *path,
                                const struct FdsyncOption *options,
                                size_t option_count,
                                struct FdsyncSession **session);

// Readies a local player, counted from 0, for the next match. It starts when everyone is ready.
// The choice has up to 63 bytes. This may be called at once, and holds for one match.
FdsyncResult fdsync_ready(struct FdsyncSession *session,
                          uint32_t player,
                          const void *choice,
                          size_t len);

// Takes back the readiness of all local players, unless the match has started by then.
FdsyncResult fdsync_unready(struct FdsyncSession *session);

// Gives a local player's controls as they are now. `held` is for sticks and keys that are down:
// the newest sample counts, and goes on while inputs are missing. `taps` has a bit for each button
// that went down since the last call: each reaches one frame, and is never predicted.
//
// The two must fit in the room's input budget, where they take up to 7 bytes more than `len`.
FdsyncResult fdsync_input(struct FdsyncSession *session,
                          uint32_t player,
                          const void *held,
                          size_t len,
                          uint32_t taps);

// Queues an action of a local player that lands exactly once and in order, unless the match ends
// first. `id`, which may be NULL, gets the number that FDSYNC_EVENT_COMMAND_LANDED will have.
FdsyncResult fdsync_command(struct FdsyncSession *session,
                            uint32_t player,
                            const void *data,
                            size_t len,
                            uint64_t *id);

// Asks the room to pause the match for everyone, or to let it go on.
FdsyncResult fdsync_set_paused(struct FdsyncSession *session, bool is_paused);

// Removes a user from the room that this session hosts. FDSYNC_NONE if it has no such guest.
FdsyncResult fdsync_kick(struct FdsyncSession *session, const char *user);

// Records to a new file, and each later match to NAME-2.EXT, NAME-3.EXT and so on. If `path` is
// taken, the first file is numbered too. With NULL it completes the file and stops.
FdsyncResult fdsync_record(struct FdsyncSession *session, const char *path);

// Reads one of the FDSYNC_STAT_ figures.
FdsyncResult fdsync_stat(struct FdsyncSession *session, uint32_t key, uint64_t *value);

// Why this thread's last error happened, or "" if it has had none. Valid until its next error.
const char *fdsync_error_message(void);

// Call it once per rendered frame. It receives, runs the logic frames that are due and any
// rollback, sends, and leaves the world at the newest state. It never waits for the network.
//
// Once the session is out of its room, every call gives the reason as an error, and still fills
// `view`. That may be NULL.
FdsyncResult fdsync_update(struct FdsyncSession *session, struct FdsyncView *view);

// Sleeps until the next logic frame is due, or for 10 ms if none is scheduled. It paces a loop
// that has no display to do so.
FdsyncResult fdsync_wait(struct FdsyncSession *session);

// Plays a replay's next frame and leaves the world at it. FDSYNC_NONE once there is none and every
// recorded hash has been matched. `view` may be NULL.
FdsyncResult fdsync_replay_step(struct FdsyncSession *session, struct FdsyncView *view);

// Goes to a frame of a replay, or to the nearest one that it has. `view` may be NULL.
FdsyncResult fdsync_replay_seek(struct FdsyncSession *session,
                                uint32_t frame,
                                struct FdsyncView *view);

// Leaves the room, closes a hosted one, completes a recording, and frees the session with all that
// it has handed out. NULL is ignored. After FDSYNC_ERROR_BUSY nothing is freed.
FdsyncResult fdsync_free(struct FdsyncSession *session);

// While this is on, the calls that read and write act on the copy of the room that this session
// hosts, which may write every field. Commit before turning it off.
FdsyncResult fdsync_store_act_as_room(struct FdsyncSession *session, bool is_on);

// Saves the store of the room that this session hosts. An older file is replaced only once the new
// one is whole.
FdsyncResult fdsync_store_save(struct FdsyncSession *session, const char *path);

// Replaces the store of the room that this session hosts with a saved one, for every member.
FdsyncResult fdsync_store_load(struct FdsyncSession *session, const char *path);

// Gives the next thing that has happened to the store, or FDSYNC_NONE. The changes of one commit
// come one after another, and reads show all of them before the first is told.
FdsyncResult fdsync_store_poll_event(struct FdsyncSession *session, struct FdsyncStoreEvent *event);

// Copies a field's value to `buffer`, cut or padded with zeros to `size`, and its whole length to
// `len`, which may be NULL. FDSYNC_NONE, with all zero, if it is not set.
FdsyncResult fdsync_store_get(struct FdsyncSession *session,
                              const char *kind,
                              const char *object,
                              const char *field,
                              void *buffer,
                              size_t size,
                              size_t *len);

// Reads a field that has a merge rule. FDSYNC_NONE, with 0, if it is not set.
FdsyncResult fdsync_store_get_number(struct FdsyncSession *session,
                                     const char *kind,
                                     const char *object,
                                     const char *field,
                                     int64_t *number);

// Gives the names of the objects of a kind, sorted. The array and its names are valid until the
// next fdsync_store_objects or fdsync_free.
FdsyncResult fdsync_store_objects(struct FdsyncSession *session,
                                  const char *kind,
                                  const char *const **names,
                                  size_t *count);

// Makes an object exist, if it does not. Its name has 1 to 32 bytes. Like every write, this shows
// locally at once and is sent by fdsync_store_commit, which also reports the first that was wrong.
FdsyncResult fdsync_store_create(struct FdsyncSession *session,
                                 const char *kind,
                                 const char *object);

// Deletes an object, if it exists. That takes permission to write all of its fields.
FdsyncResult fdsync_store_delete(struct FdsyncSession *session,
                                 const char *kind,
                                 const char *object);

// Writes a field that has no merge rule.
FdsyncResult fdsync_store_set(struct FdsyncSession *session,
                              const char *kind,
                              const char *object,
                              const char *field,
                              const void *data,
                              size_t len);

// Has the room merge a number into a field by its rule: for FDSYNC_FIELD_SUM, this adds.
FdsyncResult fdsync_store_merge(struct FdsyncSession *session,
                                const char *kind,
                                const char *object,
                                const char *field,
                                int64_t number);

// Writes a field if the room's copy holds `expected`, or with NULL if it was never set. Otherwise
// the room refuses the whole commit. The value does not show until the room has decided.
FdsyncResult fdsync_store_compare_and_set(struct FdsyncSession *session,
                                          const char *kind,
                                          const char *object,
                                          const char *field,
                                          const void *expected,
                                          size_t expected_len,
                                          const void *data,
                                          size_t len);

// Sends the writes since the last commit as one, or on an error drops them all. `id`, which may be
// NULL, gets the `commit` of the room's answer, or FDSYNC_NO_COMMIT.
FdsyncResult fdsync_store_commit(struct FdsyncSession *session, uint32_t *id);

// As fdsync_store_commit, for the FDSYNC_EVENT_EFFECT_CONFIRMED with this frame and key. Every
// player may do so: the room applies only the first.
FdsyncResult fdsync_store_commit_effect(struct FdsyncSession *session,
                                        uint32_t frame,
                                        uint64_t key,
                                        uint32_t *id);

// Drops the writes since the last commit.
FdsyncResult fdsync_store_discard(struct FdsyncSession *session);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* FDSYNC_H */
