// The maths that gives the same bits everywhere, and the checker that finds what does not.
#include <cmath>

#include "kit.hpp"

static FdsyncFixed fixed(double value) {
    return static_cast<FdsyncFixed>(value * FDSYNC_FIXED_ONE);
}
static FdsyncWide wide(double value) { return static_cast<FdsyncWide>(value * FDSYNC_WIDE_ONE); }
static bool is_near(int64_t found, int64_t expected) { return llabs(found - expected) <= 2; }
static bool is(FdsyncVec2 it, double x, double y) {
    return is_near(it.x, fixed(x)) && is_near(it.y, fixed(y));
}
static bool is(FdsyncVec3 it, double x, double y, double z) {
    return is({it.x, it.y}, x, y) && is_near(it.z, fixed(z));
}

static void numbers_round_toward_zero_and_saturate() {
    CHECK(fdsync_fixed_from_ratio(-1, 3) == -21845 && fdsync_wide_from_ratio(1, 4) == wide(0.25));
    CHECK(fdsync_fixed_round(fixed(-2.5)) == -3 && fdsync_wide_round(wide(2.4)) == 2);
    CHECK(fdsync_fixed_add(INT32_MAX, 1) == INT32_MAX &&
          fdsync_wide_add(INT64_MAX, 1) == INT64_MAX);
    CHECK(fdsync_fixed_sub(INT32_MIN, 1) == INT32_MIN && fdsync_wide_sub(5, 7) == -2);
    CHECK(fdsync_fixed_mul(-3, fixed(0.5)) == -1 && fdsync_wide_mul(wide(3), wide(-2)) == wide(-6));
    CHECK(fdsync_fixed_div(-1, 0) == INT32_MIN && fdsync_fixed_div(0, 0) == 0);
    CHECK(fdsync_wide_div(wide(3), wide(2)) == wide(1.5));
    CHECK(fdsync_fixed_sqrt(fixed(2)) == 92681 && fdsync_wide_sqrt(wide(-1)) == 0);
    CHECK(is_near(fdsync_fixed_exp(fixed(1)), fixed(M_E)));
    CHECK(is_near(fdsync_wide_exp(wide(1)), wide(M_E)));
    CHECK(fdsync_fixed_lerp(fixed(2), fixed(6), fixed(0.25)) == fixed(3));
    CHECK(fdsync_wide_lerp(wide(2), wide(6), wide(0.25)) == wide(3));
    CHECK(fdsync_wide_to_fixed(wide(1e6)) == INT32_MAX);
    CHECK(is_near(fdsync_wide_sin(wide(1)), wide(sin(1))));
    CHECK(is_near(fdsync_wide_cos(wide(1)), wide(cos(1))));
    CHECK(is_near(fdsync_wide_atan2(wide(1), wide(2)), wide(atan2(1, 2))));
}

static void angles_and_vectors_agree_with_geometry() {
    const FdsyncAngle quarter = 1U << 30, sixty = fdsync_angle_from_degrees(fixed(60));
    CHECK(fdsync_angle_to_degrees(3 * quarter) == fixed(-90));
    CHECK(is_near(fdsync_angle_to_radians(fdsync_angle_from_radians(fixed(1))), fixed(1)));
    CHECK(fdsync_angle_sin(quarter) == fixed(1) && is_near(fdsync_angle_cos(sixty), fixed(0.5)));
    CHECK(fdsync_angle_atan2(fixed(3), 0) == quarter);
    CHECK(fdsync_angle_lerp(3 * quarter, 0, fixed(0.5)) == 7 * (quarter / 2));

    const FdsyncVec2 a = {fixed(3), fixed(4)}, b = {fixed(1), 0};
    CHECK(is(fdsync_vec2_add(a, b), 4, 4) && is(fdsync_vec2_sub(a, b), 2, 4));
    CHECK(is(fdsync_vec2_scale(a, fixed(2)), 6, 8) && is(fdsync_vec2_normalize(a), 0.6, 0.8));
    CHECK(fdsync_vec2_dot(a, b) == wide(3) && fdsync_vec2_cross(a, b) == wide(-4));
    CHECK(fdsync_vec2_length(a) == fixed(5) &&
          is_near(fdsync_vec2_distance(a, b), fixed(sqrt(20))));
    CHECK(is(fdsync_vec2_clamp_length(a, fixed(2.5)), 1.5, 2));
    CHECK(is(fdsync_vec2_lerp(a, b, fixed(0.25)), 2.5, 3));
    CHECK(is(fdsync_vec2_from_angle(quarter), 0, 1) && is(fdsync_vec2_rotate(a, quarter), -4, 3));

    const FdsyncVec3 c = {fixed(2), fixed(3), fixed(6)}, x = {fixed(1), 0, 0}, origin = {0, 0, 0};
    CHECK(is(fdsync_vec3_add(c, x), 3, 3, 6) && is(fdsync_vec3_sub(c, x), 1, 3, 6));
    CHECK(is(fdsync_vec3_scale(c, fixed(-1)), -2, -3, -6) && is(fdsync_vec3_cross(c, x), 0, 6, -3));
    CHECK(fdsync_vec3_dot(c, x) == wide(2) && fdsync_vec3_length(c) == fixed(7));
    CHECK(is_near(fdsync_vec3_distance(c, x), fixed(sqrt(46))));
    CHECK(is(fdsync_vec3_normalize(c), 2. / 7, 3. / 7, 6. / 7));
    CHECK(is(fdsync_vec3_clamp_length(c, fixed(3.5)), 1, 1.5, 3));
    CHECK(is(fdsync_vec3_lerp(origin, c, fixed(0.25)), 0.5, 0.75, 1.5));
    CHECK(fdsync_ray_hit(origin, x, fixed(9), {fixed(5), 0, 0}, fixed(1)) == fixed(4));
    CHECK(fdsync_ray_hit(origin, x, fixed(9), c, fixed(1)) == -1);
}

enum Flaw { SOUND, GLOBAL, STALE, UNSAVED, THROWS };
static Flaw flaw;
static int alive, calls, commands;

struct Race {
    uint32_t distance;
    FdsyncRng rng;
    // `save` leaves this out.
    uint32_t tailwind;
};

static Race &race(void *world) { return *static_cast<Race *>(world); }

static FdsyncResult check_race(Flaw which, uint32_t *last_frame = nullptr) {
    flaw = which;
    FdsyncGame game = {};
    game.version = FDSYNC_VERSION;
    game.name = "race 1";
    game.start = [](void *world, FdsyncFrame *frame) {
        char choice;
        OK(fdsync_frame_choice(frame, 1, &choice, 1));
        CHECK(choice == 'c' && frame->seats == 3);
        race(world) = {0, fdsync_rng_new(fdsync_frame_random(frame, 0)), 0};
    };
    game.step = [](void *world, FdsyncFrame *frame) {
        Race &it = race(world);
        uint8_t held;
        OK(fdsync_frame_input(frame, 0, &held, 1, nullptr));
        it.distance += held + fdsync_rng_below(&it.rng, 6) + (flaw == SOUND ? 0 : it.tailwind);
        commands += fdsync_frame_command(frame, 0, nullptr, nullptr) == FDSYNC_OK;
        if (flaw == GLOBAL) it.distance += static_cast<uint32_t>(calls++);
        if ((flaw == STALE || flaw == UNSAVED) && frame->id == 50) it.tailwind = 1;
        if (flaw == THROWS) OK(fdsync_frame_fail(frame, "it threw"));
        if (frame->id == 120) OK(fdsync_frame_end(frame, nullptr, 0));
    };
    game.save = [](void *world, void *buffer, size_t size) -> size_t {
        if (size < 20) return 20;
        memcpy(buffer, &race(world).distance, 4);
        memcpy(static_cast<char *>(buffer) + 4, &race(world).rng, 16);
        return 20;
    };
    game.load = [](void *world, const void *data, size_t) {
        memcpy(&race(world).distance, data, 4);
        memcpy(&race(world).rng, static_cast<const char *>(data) + 4, 16);
        if (flaw == UNSAVED) race(world).tailwind = 0;
        return true;
    };
    const FdsyncOption seats = {FDSYNC_ROOM_SEATS, 3};
    FdsyncCheck trial = {};
    trial.size = sizeof trial;
    trial.game = &game;
    trial.options = &seats;
    trial.option_count = 1;
    trial.create = [](void *) -> void * { return alive++, new Race(); };
    trial.destroy = [](void *, void *world) { delete &race(world), alive--; };
    trial.play = [](void *, FdsyncMove *move) {
        CHECK(!move->world == (move->frame == 0));
        uint8_t held = static_cast<uint8_t>(move->random % 3);
        OK(fdsync_move_input(move, &held, 1, 0));
        OK(fdsync_move_choose(move, "c", 1));
        if (move->frame == 9) OK(fdsync_move_command(move, "go", 2));
        move->is_present = move->seat < 2 || move->frame > 20;
    };
    FdsyncResult result = fdsync_check(&trial, last_frame);
    CHECK(alive == 0);
    return result;
}

static void the_checker_passes_a_sound_game_and_names_each_flaw() {
    uint32_t last_frame;
    OK(check_race(SOUND, &last_frame));
    CHECK(last_frame == 120 && commands == 4);
    FAILS(check_race(GLOBAL), FDSYNC_ERROR_DIVERGED, "frame 1 differs in a second instance\n  [0]");
    FAILS(check_race(STALE), FDSYNC_ERROR_DIVERGED, "after a rollback");
    FAILS(check_race(UNSAVED), FDSYNC_ERROR_DIVERGED, "frame 51 differs");
    FAILS(check_race(THROWS), FDSYNC_ERROR_GAME, "it threw");
}

int main() {
    RUN(numbers_round_toward_zero_and_saturate);
    RUN(angles_and_vectors_agree_with_geometry);
    RUN(the_checker_passes_a_sound_game_and_names_each_flaw);
}
