// The whole interface as a C++ engine sees it, and its answers to mistakes.
#include "kit.hpp"

static const Options STORE = {{FDSYNC_ROOM_STORE_BYTES, 64 << 10}};
static const FdsyncOption TURNS = {FDSYNC_ROOM_PACING, FDSYNC_PACING_TURNS};

static void move(Machine &machine, const char *held, uint32_t taps = 0) {
    run({&machine}, [&] { return machine.stat(FDSYNC_STAT_AWAITED_PLAYERS) == 1; });
    OK(fdsync_input(machine.session, 0, held, strlen(held), taps));
}

static void note_input(Machine &machine, FdsyncFrame *frame) {
    char held[4] = "???";
    uint32_t taps;
    CHECK(fdsync_frame_input(frame, 256, held, 3, &taps) == FDSYNC_NONE && !held[0] && !taps);
    OK(fdsync_frame_input(frame, 0, held, 3, &taps));
    machine.log += " " + std::string(held) + std::to_string(taps);
}

static void inputs_commands_effects_and_the_outcome_reach_the_game_and_its_replay() {
    Machine live;
    auto rules = [](Machine &machine, FdsyncFrame *frame) {
        note_input(machine, frame);
        FdsyncBytes command;
        if (fdsync_frame_command(frame, 0, nullptr, &command) == FDSYNC_OK) {
            OK(fdsync_frame_emit(frame, 7, command.data, command.len));
        }
        if (frame->id == 3) OK(fdsync_frame_end(frame, "won", 3));
    };
    live.on_step = [&](FdsyncFrame *frame) { rules(live, frame); };
    OK(live.offline({TURNS}));
    OK(fdsync_record(live.session, "turns.fdsr"));
    OK(fdsync_ready(live.session, 0, "red", 3));
    move(live, "a", 1);
    OK(fdsync_input(live.session, 0, "b", 1, 4));
    uint64_t id;
    OK(fdsync_command(live.session, 0, "boom", 4, &id));
    run({&live}, [&] { return live.view.confirmed_frame == 1; });
    move(live, "longer");
    run({&live}, [&] { return live.view.confirmed_frame == 2; });
    move(live, "");
    run({&live}, [&] { return live.saw(FDSYNC_EVENT_MATCH_ENDED); });
    OK(fdsync_record(live.session, nullptr));

    CHECK(live.log == "red b5 lon0 0" && text(live.view.state) == live.log);
    CHECK(text(live.view.previous_state) == "red b5 lon0" && live.loads == 0);
    CHECK(live.saw(FDSYNC_EVENT_MATCH_ENDED)->data == "won");
    CHECK(live.saw(FDSYNC_EVENT_COMMAND_LANDED)->event.key == id);
    CHECK(live.saw(FDSYNC_EVENT_EFFECT_CONFIRMED)->data == "boom");

    Machine replay, altered, other;
    replay.on_step = [&](FdsyncFrame *frame) { rules(replay, frame); };
    other.name = "test 2";
    auto open = [](Machine &machine, const char *path) {
        FdsyncGame game = machine.game();
        return fdsync_replay_open(&game, path, nullptr, 0, &machine.session);
    };
    FAILS(open(other, "turns.fdsr"), FDSYNC_ERROR_OTHER_GAME, "another game");
    FAILS(open(other, "key"), FDSYNC_ERROR_BAD_FILE, "not an FDSync replay");
    FAILS(open(other, "absent"), FDSYNC_ERROR_SYSTEM, "absent");
    OK(open(replay, "turns.fdsr"));
    while (fdsync_replay_step(replay.session, nullptr) == FDSYNC_OK) replay.take_events();
    CHECK(replay.log == live.log && replay.saw(FDSYNC_EVENT_EFFECT_PREDICTED)->data == "boom");
    OK(fdsync_replay_seek(replay.session, 1, &replay.view));
    CHECK(replay.log == "red b5" && replay.view.frame == 1);
    CHECK(replay.stat(FDSYNC_STAT_LAST_FRAME) == 3);
    FAILS(replay.update(), FDSYNC_ERROR_STATE, "replay");

    OK(open(altered, "turns.fdsr"));
    FdsyncResult result;
    while ((result = fdsync_replay_step(altered.session, nullptr)) == FDSYNC_OK) {}
    FAILS(result, FDSYNC_ERROR_DIVERGED, "differs");
}

static void what_is_held_goes_on_and_a_tap_reaches_one_frame() {
    Machine machine;
    machine.on_step = [&](FdsyncFrame *frame) { note_input(machine, frame); };
    OK(machine.offline({{FDSYNC_ROOM_TIMEOUT_MS, 10000}, {FDSYNC_CLIENT_PREDICTION_WINDOW, 0}}));
    OK(fdsync_ready(machine.session, 0, nullptr, 0));
    run({&machine}, [&] { return machine.view.frame > 10; });
    OK(fdsync_input(machine.session, 0, "up", 2, 2));
    run({&machine}, [&] { return machine.log.find(" up2 up0 up0") != std::string::npos; });
    CHECK(machine.log.find("up2") == machine.log.rfind("up2"));
}

// The guest's every input differs from the last, and it always moves after the host has predicted.
static void start_mispredicting(Machine &host, Machine &guest) {
    const Options eager = {{FDSYNC_CLIENT_INPUT_DELAY, 0}};
    host.host(eager);
    guest.join(host, eager);
    for (Machine *machine : {&host, &guest}) {
        machine->on_step = [machine](FdsyncFrame *frame) {
            char held;
            fdsync_frame_input(frame, 1, &held, 1, nullptr);
            machine->log += static_cast<char>(held + fdsync_frame_random(frame, 8));
        };
        OK(fdsync_ready(machine->session, 0, nullptr, 0));
    }
}

static void wiggle(Machine &guest) {
    char held = static_cast<char>(guest.view.frame % 100);
    OK(fdsync_input(guest.session, 0, &held, 1, 0));
}

static void a_rollback_loads_the_world_and_a_desync_is_healed() {
    Machine host, guest;
    start_mispredicting(host, guest);
    run({&host, &guest}, [&] {
        wiggle(guest);
        CHECK(!host.view.state.data || text(host.view.state) == host.log);
        return host.stat(FDSYNC_STAT_ROLLBACKS) >= 5 && guest.view.confirmed_frame > 45;
    });
    CHECK(host.loads >= 5 && !host.saw(FDSYNC_EVENT_DESYNC));

    auto honest = guest.on_step;
    const uint32_t faulty = guest.view.frame + 1;
    guest.on_step = [&](FdsyncFrame *frame) {
        honest(frame);
        if (frame->id == faulty) guest.log += "wrong";
    };
    run({&host, &guest}, [&] {
        return guest.saw(FDSYNC_EVENT_DESYNC) && guest.log.find("wrong") == std::string::npos;
    });
    CHECK(guest.saw(FDSYNC_EVENT_DESYNC)->event.frame == faulty);
    CHECK(guest.saw(FDSYNC_EVENT_DESYNC)->event.seat == FDSYNC_NO_SEAT);

    OK(fdsync_set_paused(guest.session, true));
    run({&host, &guest}, [&] { return host.view.status == FDSYNC_STATUS_PAUSED; });
    OK(fdsync_kick(host.session, "bob"));
    FAILS(failure_of(guest), FDSYNC_ERROR_REMOVED, "removed");
}

static void a_refused_load_ends_the_session_with_its_cause() {
    Machine host, guest;
    host.refuses_loads = true;
    start_mispredicting(host, guest);
    until(host, [&] { return wiggle(guest), guest.update(), host.update() != FDSYNC_OK; });
    FAILS(host.update(), FDSYNC_ERROR_LOAD, "`load` refused");
    CHECK(host.loads == 1 && host.view.status == FDSYNC_STATUS_DISCONNECTED);
    CHECK(host.saw(FDSYNC_EVENT_DISCONNECTED)->event.error == FDSYNC_ERROR_LOAD);
}

static void a_state_that_outgrows_its_limit_names_the_option() {
    Machine machine;
    machine.on_step = [&](FdsyncFrame *) { machine.log.resize(2000); };
    OK(machine.offline({{FDSYNC_CLIENT_MAX_SNAPSHOT, 1000}}));
    OK(fdsync_ready(machine.session, 0, nullptr, 0));
    FAILS(failure_of(machine), FDSYNC_ERROR_TOO_LARGE, "FDSYNC_CLIENT_MAX_SNAPSHOT");
}

static void step_cannot_reach_the_store_nor_free_its_session() {
    Machine machine;
    machine.on_step = [&](FdsyncFrame *) {
        int64_t votes;
        FdsyncSession *session = machine.session;
        FAILS(fdsync_store_get_number(session, "Item", "a", "votes", &votes), FDSYNC_ERROR_BUSY, "in use");
        FAILS(fdsync_free(session), FDSYNC_ERROR_BUSY, "in use");
    };
    OK(machine.offline(STORE));
    OK(fdsync_ready(machine.session, 0, nullptr, 0));
    run({&machine}, [&] { return machine.view.frame > 0; });
}

static FdsyncStoreEvent next(Machine &machine, FdsyncStoreEventType type) {
    FdsyncStoreEvent event;
    run({&machine}, [&] {
        return fdsync_store_poll_event(machine.session, &event) == FDSYNC_OK && event.type == type;
    });
    return event;
}

static void the_store_is_shared_guarded_and_saved() {
    Machine host, guest;
    host.host(STORE);
    guest.join(host, STORE);
    next(host, FDSYNC_STORE_LOADED);
    next(guest, FDSYNC_STORE_LOADED);
    FdsyncSession *ann = host.session, *bob = guest.session;
    uint32_t id;
    OK(fdsync_store_create(bob, "Item", "milk"));
    OK(fdsync_store_set(bob, "Item", "milk", "label", "whole", 5));
    OK(fdsync_store_merge(bob, "Item", "milk", "votes", -300));
    OK(fdsync_store_commit(bob, &id));
    CHECK(next(guest, FDSYNC_STORE_COMMITTED).commit == id);
    CHECK(!strcmp(next(host, FDSYNC_STORE_CREATED).object, "milk"));
    FdsyncStoreEvent label = next(host, FDSYNC_STORE_SET);
    CHECK(!strcmp(label.field, "label") && text(label.data) == "whole" && !label.is_local);
    CHECK(next(host, FDSYNC_STORE_SET).number == -300);
    char cut[2];
    size_t len;
    OK(fdsync_store_get(ann, "Item", "milk", "label", cut, sizeof cut, &len));
    CHECK(len == 5 && cut[1] == 'h');

    OK(fdsync_store_compare_and_set(ann, "Item", "milk", "label", nullptr, 0, "skim", 4));
    OK(fdsync_store_commit(ann, nullptr));
    CHECK(next(host, FDSYNC_STORE_REFUSED).error == FDSYNC_ERROR_COMPARE_FAILED);
    OK(fdsync_store_set(ann, "Item", "milk", "cursor", "xy", 2));
    OK(fdsync_store_commit(ann, &id));
    CHECK(id == FDSYNC_NO_COMMIT);
    while (text(next(guest, FDSYNC_STORE_SET).data) != "xy") {}

    FAILS(fdsync_store_act_as_room(bob, true), FDSYNC_ERROR_STATE, "hosts no room");
    auto award = [](FdsyncSession *session) {
        OK(fdsync_store_create(session, "Prize", "gold"));
        OK(fdsync_store_set(session, "Prize", "gold", "rank", "1", 1));
        return fdsync_store_commit(session, nullptr);
    };
    FAILS(award(ann), FDSYNC_ERROR_NOT_PERMITTED, "may not");
    OK(fdsync_store_act_as_room(ann, true));
    OK(award(ann));
    CHECK(!strcmp(next(guest, FDSYNC_STORE_CREATED).kind, "Prize"));

    OK(fdsync_store_save(ann, "items.fdss"));
    OK(fdsync_store_delete(bob, "Item", "milk"));
    OK(fdsync_store_commit(bob, nullptr));
    next(guest, FDSYNC_STORE_COMMITTED);
    int64_t votes;
    CHECK(fdsync_store_get_number(bob, "Item", "milk", "votes", &votes) == FDSYNC_NONE);
    OK(fdsync_store_load(ann, "items.fdss"));
    run({&guest}, [&] { return !fdsync_store_get_number(bob, "Item", "milk", "votes", &votes); });
    CHECK(votes == -300);

    FAILS(fdsync_store_create(bob, "Itme", "a"), FDSYNC_ERROR_ARGUMENT, "no kind \"Itme\"");
    FAILS(fdsync_store_merge(bob, "Item", "a", "vote", 1), FDSYNC_ERROR_ARGUMENT, "no field");
    FAILS(fdsync_store_merge(bob, "Item", "a", "label", 1), FDSYNC_ERROR_ARGUMENT, "holds bytes");
    OK(fdsync_store_merge(bob, "Item", "absent", "votes", 1));
    FAILS(fdsync_store_commit(bob, nullptr), FDSYNC_ERROR_NO_SUCH_OBJECT, "create it");
}

static void a_stranger_is_refused_and_a_host_that_leaves_closes_the_room() {
    Machine host, guest, stranger;
    host.host({});
    guest.join(host, {});
    run({&host, &guest}, [&] { return guest.saw(FDSYNC_EVENT_SEAT_CHANGED); });
    stranger.name = "test 2";
    stranger.join(host, {{FDSYNC_USER_LOCAL_PLAYERS, 0}}, "eve");
    FAILS(failure_of(stranger), FDSYNC_ERROR_OTHER_GAME, "another game");
    FdsyncPlayer player;
    OK(fdsync_player(guest.session, 0, &player));
    CHECK(!strcmp(player.user, "ann") && player.is_connected && !player.is_ready);
    OK(fdsync_free(host.session));
    host.session = nullptr;
    FAILS(failure_of(guest), FDSYNC_ERROR_CLOSED, "closed");
}

static void mistakes_are_named() {
    Machine machine;
    FAILS(machine.offline({{FDSYNC_ROOM_RATE, 5}}), FDSYNC_ERROR_ARGUMENT, "rate must be from 10");
    FAILS(machine.offline({{FDSYNC_ROOM_RATE, 316}}), FDSYNC_ERROR_ARGUMENT, "316");
    FAILS(machine.offline({{FDSYNC_ROOM_STORE_BYTES, ~0u}}), FDSYNC_ERROR_ARGUMENT, "store must be");
    FAILS(machine.offline({{99, 1}}), FDSYNC_ERROR_ARGUMENT, "99 is no option");
    machine.fields.push_back({"Item", "both", FDSYNC_FIELD_REALTIME | FDSYNC_FIELD_SUM});
    FAILS(machine.offline(), FDSYNC_ERROR_ARGUMENT, "\"both\" of \"Item\"");
    machine.fields.back() = machine.fields.front();
    FAILS(machine.offline(), FDSYNC_ERROR_ARGUMENT, "twice");
    machine.fields.clear();

    FdsyncGame game = machine.game();
    FdsyncSession **session = &machine.session;
    char token[FDSYNC_TOKEN_SIZE];
    FAILS(fdsync_create_key("key"), FDSYNC_ERROR_SYSTEM, "exists");
    FAILS(fdsync_mint_token("key", "den", "\xff", nullptr, 0, token, 9), FDSYNC_ERROR_ARGUMENT, "UTF-8");
    FAILS(fdsync_mint_token("key", "den", "ann", nullptr, 0, token, 9), FDSYNC_ERROR_TOO_LARGE, "512");
    const std::string longest(32, 'n');
    OK(fdsync_mint_token("key", longest.c_str(), longest.c_str(), nullptr, 0, token, sizeof token));
    FAILS(fdsync_connect(&game, "127.0.0.1", token, nullptr, 0, session), FDSYNC_ERROR_SYSTEM, "address");
    FAILS(fdsync_connect(&game, "127.0.0.1", "?", nullptr, 0, session), FDSYNC_ERROR_TOKEN, "base64");
    FAILS(fdsync_offline(nullptr, nullptr, 0, session), FDSYNC_ERROR_ARGUMENT, "`game` is NULL");
    game.load = nullptr;
    FAILS(fdsync_offline(&game, nullptr, 0, session), FDSYNC_ERROR_ARGUMENT, "needs start");
    game.version = 0;
    FAILS(fdsync_offline(&game, nullptr, 0, session), FDSYNC_ERROR_ARGUMENT, "FDSYNC_VERSION");
    FAILS(fdsync_update(*session, nullptr), FDSYNC_ERROR_ARGUMENT, "`session` is NULL");

    OK(machine.offline());
    run({&machine}, [&] { return machine.view.status == FDSYNC_STATUS_LOBBY; });
    FAILS(fdsync_input(*session, 1, "", 0, 0), FDSYNC_ERROR_ARGUMENT, "no local player 1");
    FAILS(fdsync_input(*session, 0, nullptr, 1, 0), FDSYNC_ERROR_ARGUMENT, "`held` is NULL");
    FAILS(fdsync_input(*session, 0, "", SIZE_MAX, 0), FDSYNC_ERROR_ARGUMENT, "negative");
    FAILS(fdsync_ready(*session, 0, token, 64), FDSYNC_ERROR_TOO_LARGE, "64 bytes");
    FAILS(fdsync_command(*session, 0, "a", 1, nullptr), FDSYNC_ERROR_STATE, "in a match");
    FAILS(fdsync_poll_event(*session, nullptr), FDSYNC_ERROR_ARGUMENT, "`event` is NULL");
    FAILS(fdsync_store_commit(*session, nullptr), FDSYNC_ERROR_STATE, "FDSYNC_ROOM_STORE_BYTES");
    FAILS(fdsync_replay_step(*session, nullptr), FDSYNC_ERROR_STATE, "no replay");
}

int main() {
    OK(fdsync_create_key("key"));
#define RUN(test) (test(), puts("ok   " #test), fflush(stdout))
    RUN(inputs_commands_effects_and_the_outcome_reach_the_game_and_its_replay);
    RUN(what_is_held_goes_on_and_a_tap_reaches_one_frame);
    RUN(a_rollback_loads_the_world_and_a_desync_is_healed);
    RUN(a_refused_load_ends_the_session_with_its_cause);
    RUN(a_state_that_outgrows_its_limit_names_the_option);
    RUN(step_cannot_reach_the_store_nor_free_its_session);
    RUN(the_store_is_shared_guarded_and_saved);
    RUN(a_stranger_is_refused_and_a_host_that_leaves_closes_the_room);
    RUN(mistakes_are_named);
}
