// The rules of a small game: players race to a coin on a grid, while at least two are in.
#ifndef COINS_H
#define COINS_H

#include "fdsync.h"

enum { GRID = 12, PLAYERS = 4, SECONDS = 20 };

// What a player holds down. Each is -1, 0 or 1.
typedef struct {
    int8_t x, y;
} Stick;

// The bits of a player's taps, and the first byte of a command.
enum { TAP_LEAP = 1 };
enum { COMMAND_MOVE_COIN = 1 };

// It is all bytes, so it has no padding and no byte order, and is saved as it is.
typedef struct {
    struct {
        uint8_t x, y, coins, letter, is_in;
    } players[PLAYERS];
    uint8_t coin_x, coin_y;
    uint8_t seconds, frames;
} World;

// An effect is the seat that took a coin, and the outcome the seat that won, in one byte each.
FdsyncGame coins_game(World *world);

#endif
