// An engine's side of the game: a loop that gives input, updates, takes events and draws.
// A bot plays. Each confirmed frame's hash goes to standard output, and the rest to standard error.
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "coins.h"

static const char USAGE[] = "Usage: coins token KEY_FILE ROOM USER\n"
                            "       coins play SERVER TOKEN [RECORDING]\n"
                            "       coins replay RECORDING\n";

// Hands an error up to main, which prints its message.
#define TRY(call)                      \
    do {                               \
        FdsyncResult result = (call);  \
        if (result < 0) return result; \
    } while (0)

static void draw(const World *world) {
    for (int y = 0; y < GRID; y++) {
        char row[GRID + 1] = {0};
        for (int x = 0; x < GRID; x++) {
            row[x] = x == world->coin_x && y == world->coin_y ? '$' : '.';
            for (int seat = 0; seat < PLAYERS; seat++) {
                if (world->players[seat].is_in && world->players[seat].x == x &&
                    world->players[seat].y == y) {
                    int letter = world->players[seat].letter;
                    row[x] = isalpha(letter) ? (char)letter : '?';
                }
            }
        }
        fprintf(stderr, "%s\n", row);
    }
}

static FdsyncResult steer(FdsyncSession *session, const World *world, const FdsyncView *view) {
    for (int seat = 0; seat < PLAYERS; seat++) {
        if (view->local_seats != 1u << seat) continue;
        int x = world->coin_x - world->players[seat].x, y = world->coin_y - world->players[seat].y;
        Stick stick = {(int8_t)((x > 0) - (x < 0)), (int8_t)((y > 0) - (y < 0))};
        bool leaps = x * x + y * y > 25 && view->frame % 30 == 0;
        TRY(fdsync_input(session, 0, &stick, sizeof stick, leaps ? TAP_LEAP : 0));
    }
    return FDSYNC_OK;
}

// Every player reports every coin, so none is lost when one drops out. The room counts it once.
static FdsyncResult count_coin(FdsyncSession *session, const FdsyncEvent *coin) {
    FdsyncPlayer player;
    FdsyncResult found = fdsync_player(session, *(const uint8_t *)coin->data.data, &player);
    if (found != FDSYNC_OK) return found;
    TRY(fdsync_store_create(session, "User", player.user));
    TRY(fdsync_store_merge(session, "User", player.user, "coins", 1));
    return fdsync_store_commit_effect(session, coin->frame, coin->key, NULL);
}

static FdsyncResult take_events(FdsyncSession *session, bool *has_ended) {
    FdsyncEvent event;
    while (fdsync_poll_event(session, &event) == FDSYNC_OK) {
        if (event.type == FDSYNC_EVENT_EFFECT_CONFIRMED) {
            TRY(count_coin(session, &event));
        } else if (event.type == FDSYNC_EVENT_RESTORED) {
            fprintf(stderr, "restored from frame %" PRIu32 "\n", event.frame);
        } else if (event.type == FDSYNC_EVENT_DESYNC) {
            fprintf(stderr, "desync at frame %" PRIu32 "\n", event.frame);
        } else if (event.type == FDSYNC_EVENT_RECORDING_FAILED) {
            fprintf(stderr, "warning: %s\n", event.message);
        } else if (event.type == FDSYNC_EVENT_MATCH_ENDED) {
            *has_ended = true;
            if (event.data.len) fprintf(stderr, "seat %d won\n", *(const uint8_t *)event.data.data);
        }
    }
    return FDSYNC_OK;
}

static void print_hashes(FdsyncSession *session) {
    uint32_t frame;
    uint64_t hash;
    while (fdsync_poll_confirmed(session, &frame, &hash) == FDSYNC_OK) {
        printf("%" PRIu32 " %016" PRIx64 "\n", frame, hash);
    }
    fflush(stdout);
}

static FdsyncResult print_scores(FdsyncSession *session, const World *world) {
    const char *const *users;
    size_t count;
    TRY(fdsync_store_objects(session, "User", &users, &count));
    for (size_t i = 0; i < count; i++) {
        int64_t coins;
        TRY(fdsync_store_get_number(session, "User", users[i], "coins", &coins));
        fprintf(stderr, "in the store: %s has %" PRId64 "\n", users[i], coins);
    }
    // By seat: a player who saw the end first may have left, and its name with it.
    for (int seat = 0; seat < PLAYERS; seat++) {
        fprintf(stderr, "in the match: seat %d has %d\n", seat, world->players[seat].coins);
    }
    return FDSYNC_OK;
}

static FdsyncResult play(FdsyncSession *session, const World *world, const char *recording) {
    if (recording) TRY(fdsync_record(session, recording));
    TRY(fdsync_ready(session, 0, "B", 1));
    FdsyncView view = {0};
    bool has_ended = false, has_moved_coin = false;
    uint64_t is_settled = false;
    while (!has_ended || !is_settled) {
        TRY(fdsync_wait(session)); // A display's vsync would do.
        if (view.status == FDSYNC_STATUS_PLAYING) TRY(steer(session, world, &view));
        TRY(fdsync_update(session, &view));
        if (view.status == FDSYNC_STATUS_PLAYING && view.local_seats && !has_moved_coin) {
            uint8_t command = COMMAND_MOVE_COIN;
            TRY(fdsync_command(session, 0, &command, 1, NULL));
            has_moved_coin = true;
        }
        TRY(take_events(session, &has_ended));
        TRY(fdsync_stat(session, FDSYNC_STAT_STORE_SETTLED, &is_settled));
        print_hashes(session);
    }
    draw(world); // A real engine draws after every update.
    return print_scores(session, world);
}

static FdsyncResult replay(FdsyncSession *session, const World *world) {
    FdsyncResult played;
    while ((played = fdsync_replay_step(session, NULL)) == FDSYNC_OK) print_hashes(session);
    TRY(played);
    draw(world);
    return FDSYNC_OK;
}

// This belongs on a matchmaker: whoever has the key can enter any room.
static FdsyncResult print_token(const char *key_file, const char *room, const char *user) {
    const FdsyncOption options[] = {{FDSYNC_ROOM_SEATS, 2}, {FDSYNC_ROOM_STORE_BYTES, 64 << 10}};
    char token[FDSYNC_TOKEN_SIZE];
    TRY(fdsync_mint_token(key_file, room, user, options, 2, token, sizeof token));
    puts(token);
    return FDSYNC_OK;
}

int main(int argc, char **argv) {
    World world = {0};
    const FdsyncGame game = coins_game(&world);
    FdsyncSession *session = NULL;
    FdsyncResult result;
    if (argc == 5 && !strcmp(argv[1], "token")) {
        result = print_token(argv[2], argv[3], argv[4]);
    } else if ((argc == 4 || argc == 5) && !strcmp(argv[1], "play")) {
        result = fdsync_connect(&game, argv[2], argv[3], NULL, 0, &session);
        if (result == FDSYNC_OK) result = play(session, &world, argv[4]);
    } else if (argc == 3 && !strcmp(argv[1], "replay")) {
        result = fdsync_replay_open(&game, argv[2], NULL, 0, &session);
        if (result == FDSYNC_OK) result = replay(session, &world);
    } else {
        fputs(USAGE, stderr);
        return 2;
    }
    if (result < 0) fprintf(stderr, "error: %s\n", fdsync_error_message());
    fdsync_free(session);
    return result < 0;
}
