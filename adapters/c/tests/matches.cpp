// What keeps a game's match going and honest: saved starts, referees and reports.
#include <atomic>

#include "kit.hpp"

static void a_match_starts_from_a_saved_state_with_the_seats_that_it_had() {
    Machine ann, bob;
    OK(ann.open(Machine::setup(FDSYNC_WAY_HOST), {{FDSYNC_USER_SEAT, 1}}));
    bob.connect(Machine::setup(0, "bob"), ann.address(), {{FDSYNC_USER_SEAT, 0}});
    OK(fdsync_choose(bob.session, 0, "elf", 3));
    FdsyncPlayer player;
    run({&ann, &bob}, [&] {
        return fdsync_player(ann.session, 0, &player) == FDSYNC_OK && text(player.choice) == "elf";
    });
    CHECK(!player.is_ready && ann.stat(FDSYNC_STAT_SEATS) == 2);
    OK(fdsync_start_from(ann.session, "saved ", 6));
    for (Machine *machine : {&ann, &bob}) keep_count(*machine);
    start_match({&ann, &bob});
    uint32_t seat;
    OK(fdsync_local_seat(ann.session, 0, &seat));
    CHECK(seat == 1 && fdsync_local_seat(ann.session, 1, &seat) == FDSYNC_NONE);
    CHECK(bob.log.find("saved bc") == 0);

    FAILS(fdsync_set_input_delay(bob.session, 99, 99), FDSYNC_ERROR_ARGUMENT, "input_delay");
    OK(fdsync_set_input_delay(bob.session, 5, 5));
    run({&ann, &bob}, [&] { return bob.stat(FDSYNC_STAT_INPUT_DELAY) >= 5; });
}

// Both players come to the same wrong state, and lie about the outcome.
static void cheat(Machine &machine, bool cheats) {
    machine.on_step = [&machine, cheats](FdsyncFrame *frame) {
        if (frame->id == 1) machine.log = "gold 1";
        if (frame->id == 30 && cheats) machine.log = "gold 9";
        if (frame->id == 400) OK(fdsync_frame_end(frame, cheats ? "lie" : "truth", cheats ? 3 : 5));
    };
}

static void overrule(std::vector<Machine *> machines) {
    Machine &ann = *machines[0];
    cheat(ann, true);
    cheat(*machines[1], true);
    for (size_t i = 0; i < 2; i++) OK(fdsync_ready(machines[i]->session, 0, "", 0));
    run(machines, [&] { return ann.saw(FDSYNC_EVENT_RESTORED) && ann.log == "gold 1"; });
    CHECK(ann.saw(FDSYNC_EVENT_DESYNC)->event.key == FDSYNC_RULING_REFEREE);
}

static void a_servers_referee_overrules_both_players_and_the_report_names_the_byte() {
    static std::atomic<int> made(0), alive(0);
    Machine ann, bob;
    Server server;
    FdsyncGame game = ann.game();
    server.setup.referee = &game;
    server.setup.listen = "127.0.0.1:0";
    FAILS(fdsync_server_open(&server.setup, &server.server), FDSYNC_ERROR_ARGUMENT, "`create`");
    server.setup.create = [](void *) -> void * {
        Machine *world = new Machine;
        cheat(*world, false);
        made++, alive++;
        return world;
    };
    server.setup.destroy = [](void *, void *world) { delete &Machine::of(world), alive--; };
    server.setup.ws_listen = "127.0.0.1:0";
    server.open();

    FdsyncSetup setup = Machine::setup(0);
    setup.desync_folder = "reports";
    ann.connect(setup, server.address);
    bob.connect(Machine::setup(0, "bob"),
                "ws://127.0.0.1:" + std::to_string(server.stat(FDSYNC_SERVER_STAT_WS_PORT)));
    overrule({&ann, &bob});
    run({&ann, &bob}, [&] {
        for (const Seen &it : ann.seen) {
            if (it.event.type != FDSYNC_EVENT_DESYNC_REPORT) continue;
            CHECK(it.event.frame == 30 && access(it.message.c_str(), R_OK) == 0);
            if (it.data.find("[5]: 57 against 49") != std::string::npos) return true;
        }
        return false;
    });
    run({&ann, &bob}, [&] { return server.saw(FDSYNC_SERVER_OUTCOME); });
    CHECK(server.saw(FDSYNC_SERVER_OUTCOME)->data == "truth" && server.saw(FDSYNC_SERVER_DESYNC));
    CHECK(server.stat(FDSYNC_SERVER_STAT_ROOMS) == 1 && made > 0);

    CHECK(fdsync_server_kick(server.server, "den", "cyd") == FDSYNC_NONE);
    OK(fdsync_server_kick(server.server, "den", "bob"));
    CHECK(failure_of(bob) == FDSYNC_ERROR_REMOVED);
    OK(fdsync_server_drain(server.server, 0));
    until(ann, [&] { return server.saw(FDSYNC_SERVER_STOPPED); });
    server.close();
    CHECK(alive == 0);
}

static void a_session_with_a_referees_token_does_so_too() {
    Machine ann, bob, judge;
    OK(ann.open(Machine::setup(FDSYNC_WAY_HOST)));
    bob.connect(Machine::setup(0, "bob"), ann.address());
    judge.connect(Machine::setup(0, "judge"), ann.address(), {{FDSYNC_USER_REFEREE, 1}});
    cheat(judge, false);
    admit(judge);
    overrule({&ann, &bob, &judge});
}

static void a_listed_host_is_found() {
    Machine ann;
    OK(ann.open(Machine::setup(FDSYNC_WAY_HOST), {{FDSYNC_ROOM_LISTED, 1}}));
    const std::string address = ann.address();
    FdsyncGame game = ann.game();
    FdsyncSetup search = Machine::setup(0);
    search.game = &game;
    search.server = address.c_str();
    FdsyncRoomList *list;
    OK(fdsync_find_rooms(&search, &list));
    const FdsyncListedRoom *rooms = nullptr;
    size_t count = 0;
    until(ann, [&] { return fdsync_poll_rooms(list, &rooms, &count) == FDSYNC_OK && count == 1; });
    CHECK(rooms && rooms->address == address && !strcmp(rooms->room, "den") &&
          rooms->free_seats == 1);
    OK(fdsync_free_rooms(list));
    FAILS(fdsync_free_rooms(list), FDSYNC_ERROR_ARGUMENT, "freed");
}

static void a_step_that_fails_ends_its_session_with_its_message() {
    Machine machine;
    machine.on_step = [](FdsyncFrame *frame) {
        const FdsyncEntity *entities;
        size_t count;
        FAILS(fdsync_frame_group(frame, &entities, &count), FDSYNC_ERROR_STATE, "`predict`");
        CHECK(fdsync_frame_seat(frame, 0) == FDSYNC_SEAT_PRESENT && !fdsync_frame_seat(frame, 256));
        if (frame->id == 3) OK(fdsync_frame_fail(frame, "out of mana"));
    };
    OK(machine.offline());
    OK(fdsync_ready(machine.session, 0, "", 0));
    FAILS(failure_of(machine), FDSYNC_ERROR_GAME, "out of mana");
}

static void a_wrong_setup_is_named() {
    Machine machine;
    FdsyncSetup setup = Machine::setup(77);
    FAILS(machine.open(setup), FDSYNC_ERROR_ARGUMENT, "`way` is 77");
    setup.way = FDSYNC_WAY_CONNECT;
    FAILS(machine.open(setup), FDSYNC_ERROR_ARGUMENT, "`server` is NULL");
    setup.storage = "folder";
    FAILS(machine.open(setup), FDSYNC_ERROR_ARGUMENT, "`saved_copy`");
    setup.size = 0;
    FAILS(machine.open(setup), FDSYNC_ERROR_ARGUMENT, "`size` of `setup` is 0");

    // As a later header would lay it out.
    FdsyncGame game = machine.game();
    struct {
        FdsyncSetup setup;
        uint64_t more;
    } later = {Machine::setup(FDSYNC_WAY_OFFLINE), 1};
    later.setup.size = sizeof later;
    later.setup.game = &game;
    FAILS(fdsync_open(&later.setup, &machine.session), FDSYNC_ERROR_ARGUMENT, "later library");
    later.more = 0;
    OK(fdsync_open(&later.setup, &machine.session));
    const FdsyncEntity *entities;
    size_t count;
    FAILS(fdsync_entities(machine.session, &entities, &count), FDSYNC_ERROR_STATE, "only a world");
    FdsyncSession *freed = machine.session;
    machine.close();
    FAILS(fdsync_update(freed, nullptr), FDSYNC_ERROR_ARGUMENT, "`session` is not open");
}

int main() {
    OK(fdsync_create_key("key"));
    RUN(a_match_starts_from_a_saved_state_with_the_seats_that_it_had);
    RUN(a_servers_referee_overrules_both_players_and_the_report_names_the_byte);
    RUN(a_session_with_a_referees_token_does_so_too);
    RUN(a_listed_host_is_found);
    RUN(a_step_that_fails_ends_its_session_with_its_message);
    RUN(a_wrong_setup_is_named);
}
