#include "coins.h"

#include <string.h>

enum { FRAMES_PER_MOVE = 6 };

static uint8_t moved(uint8_t from, int direction, int distance) {
    // An input is whatever another player sent, so only its sign counts.
    int to = from + distance * ((direction > 0) - (direction < 0));
    return (uint8_t)(to < 0 ? 0 : to >= GRID ? GRID - 1 : to);
}

static void drop_coin(World *world, FdsyncFrame *frame) {
    world->coin_x = (uint8_t)fdsync_frame_steady_random(frame, GRID);
    world->coin_y = (uint8_t)fdsync_frame_steady_random(frame, GRID);
}

static void seat_players(World *world, FdsyncFrame *frame) {
    for (uint32_t seat = 0; seat < PLAYERS; seat++) {
        world->players[seat].is_in = frame->seats >> seat & 1;
        if (frame->joined >> seat & 1) {
            fdsync_frame_choice(frame, seat, &world->players[seat].letter, 1);
            world->players[seat].x = (uint8_t)fdsync_frame_random(frame, GRID);
        }
    }
}

static void run_clock(World *world, FdsyncFrame *frame) {
    if (++world->frames < frame->rate) return;
    world->frames = 0;
    if (++world->seconds < SECONDS) return;
    uint8_t winner = 0;
    for (uint8_t seat = 1; seat < PLAYERS; seat++) {
        if (world->players[seat].coins > world->players[winner].coins) winner = seat;
    }
    fdsync_frame_end(frame, &winner, 1);
}

static void start(void *data, FdsyncFrame *frame) {
    World *world = data;
    memset(world, 0, sizeof *world);
    seat_players(world, frame);
    drop_coin(world, frame);
}

static void step(void *data, FdsyncFrame *frame) {
    World *world = data;
    seat_players(world, frame);
    bool has_rivals = frame->seats & (frame->seats - 1);
    if (!has_rivals) return;

    FdsyncBytes command;
    for (size_t i = 0; fdsync_frame_command(frame, i, NULL, &command) == FDSYNC_OK; i++) {
        if (command.len == 1 && *(const uint8_t *)command.data == COMMAND_MOVE_COIN) {
            drop_coin(world, frame);
        }
    }

    for (uint8_t seat = 0; seat < PLAYERS; seat++) {
        Stick stick;
        uint32_t taps;
        if (fdsync_frame_input(frame, seat, &stick, sizeof stick, &taps) != FDSYNC_OK) continue;
        int distance = taps & TAP_LEAP ? 2 : frame->id % FRAMES_PER_MOVE == 0;
        uint8_t x = world->players[seat].x = moved(world->players[seat].x, stick.x, distance);
        uint8_t y = world->players[seat].y = moved(world->players[seat].y, stick.y, distance);
        if (x != world->coin_x || y != world->coin_y) continue;

        uint8_t coins = ++world->players[seat].coins;
        fdsync_frame_emit(frame, (uint64_t)seat << 8 | coins, &seat, 1);
        drop_coin(world, frame);
    }
    run_clock(world, frame);
}

static size_t save(void *world, void *buffer, size_t size) {
    if (size >= sizeof(World)) memcpy(buffer, world, sizeof(World));
    return sizeof(World);
}

static bool load(void *world, const void *data, size_t len) {
    if (len == sizeof(World)) memcpy(world, data, len);
    return len == sizeof(World);
}

FdsyncGame coins_game(World *world) {
    // A user's coins over all matches in the room.
    static const FdsyncField fields[] = {{"User", "coins", FDSYNC_FIELD_SUM}};
    return (FdsyncGame){
        .version = FDSYNC_VERSION,
        .name = "coins 1",
        .world = world,
        .start = start,
        .step = step,
        .save = save,
        .load = load,
        .fields = fields,
        .field_count = sizeof fields / sizeof *fields,
    };
}
