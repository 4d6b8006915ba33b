// Guests of the open server whose address is the argument.
#include "kit.hpp"

static const char *server;

struct Visitor : Machine {
    std::string user, file;

    Visitor(const char *shown, const char *identity) : user(shown), file(identity) {}

    FdsyncSetup guest(uint32_t way) {
        FdsyncSetup it = setup(way, user.c_str());
        it.server = server;
        it.identity_file = file.c_str();
        return it;
    }

    std::string create(Options options, std::vector<FdsyncProperty> properties = {}) {
        FdsyncSetup it = guest(FDSYNC_WAY_CREATE_ROOM);
        it.properties = properties.data();
        it.property_count = properties.size();
        OK(open(it, options));
        char code[FDSYNC_CODE_SIZE];
        run({this}, [&] {
            return fdsync_room_code(session, code, sizeof code) == FDSYNC_OK &&
                   view.status == FDSYNC_STATUS_LOBBY;
        });
        FAILS(fdsync_room_code(session, code, 7), FDSYNC_ERROR_TOO_LARGE, "8 bytes");
        return code;
    }

    FdsyncResult join(const std::string &code, Options options = {}) {
        FdsyncSetup it = guest(FDSYNC_WAY_JOIN_ROOM);
        it.code = code.c_str();
        return open(it, options);
    }

    std::string name_of(uint32_t seat) {
        char shown[FDSYNC_NAME_SIZE];
        return fdsync_player_name(session, seat, shown, sizeof shown) == FDSYNC_OK ? shown : "";
    }
};

static void a_listed_room_is_found_joined_locked_and_started() {
    Visitor ann("ann", "ann.key"), bob("ann", "bob.key"), cyd("cyd", "cyd.key");
    std::string code =
        ann.create({{FDSYNC_ROOM_SEATS, 4}, {FDSYNC_ROOM_DIRECT_PATHS, 1}}, {{"map", "caves"}});
    size_t count = 0;
    until(ann, [&] {
        FdsyncGame game = bob.game();
        FdsyncProperty filter = {"map", "caves"};
        FdsyncRoomList *list;
        const FdsyncListedRoom *rooms;
        FdsyncSetup search = bob.guest(0);
        search.game = &game;
        search.properties = &filter;
        search.property_count = 1;
        OK(fdsync_list_rooms(&search, &list));
        until(ann, [&] { return fdsync_poll_rooms(list, &rooms, &count) == FDSYNC_OK; });
        CHECK(count == 0 || (rooms->code == code && rooms->free_seats == 3 &&
                             !strcmp(rooms->properties->value, "caves")));
        OK(fdsync_free_rooms(list));
        return count == 1;
    });
    OK(bob.join(code));
    run({&ann, &bob}, [&] { return ann.name_of(1) == "ann"; });
    OK(fdsync_set_name(bob.session, "bob"));
    OK(fdsync_add_player(bob.session, "", 0));
    FAILS(fdsync_start_now(bob.session), FDSYNC_ERROR_NOT_PERMITTED, "owner");
    OK(fdsync_set_locked(ann.session, true));
    run({&ann, &bob}, [&] { return ann.name_of(2) == "bob" && bob.stat(FDSYNC_STAT_LOCKED); });
    OK(cyd.join(code));
    FAILS(failure_of(cyd), FDSYNC_ERROR_REFUSED, "locked");

    OK(fdsync_start_now(ann.session));
    run({&ann, &bob},
        [&] { return bob.view.confirmed_frame > 10 && ann.stat(FDSYNC_STAT_DIRECT_SEATS) == 6; });
    OK(fdsync_set_paused(bob.session, true));
    run({&ann, &bob}, [&] { return ann.saw(FDSYNC_EVENT_PAUSED_BY); });
    CHECK(ann.saw(FDSYNC_EVENT_PAUSED_BY)->event.seat == 1 && !bob.stat(FDSYNC_STAT_OWNER_SEAT));
    FdsyncPlayer player;
    OK(fdsync_player(ann.session, 1, &player));
    OK(fdsync_kick(ann.session, player.user));
    CHECK(failure_of(bob) == FDSYNC_ERROR_REMOVED);
}

static void play(Machine &one, Machine &other) {
    OK(fdsync_ready(one.session, 0, "", 0));
    OK(fdsync_ready(other.session, 0, "", 0));
    run({&one, &other}, [&] { return other.view.confirmed_frame > 10; });
}

static void a_hosted_room_is_reached_through_the_relay_and_outlives_its_host() {
    Visitor ann("ann", "ann.key"), bob("bob", "bob.key"), cyd("cyd", "cyd.key");
    std::string code = ann.create({{FDSYNC_ROOM_HOSTED, 1}});
    OK(bob.join(code));
    play(ann, bob);
    CHECK(bob.stat(FDSYNC_STAT_USES_RELAY) && !ann.stat(FDSYNC_STAT_USES_RELAY));
    run({&ann, &bob}, [&] { return ann.stat(FDSYNC_STAT_VOTERS) == 2; });
    ann.close();
    run({&bob}, [&] { return bob.stat(FDSYNC_STAT_IS_HOSTING); });
    OK(cyd.join(code, {{FDSYNC_USER_LOCAL_PLAYERS, 0}}));
    run({&bob, &cyd}, [&] { return cyd.saw(FDSYNC_EVENT_CONNECTED); });
    CHECK(cyd.view.local_seats == 0);
}

static void quick_match_pairs_two() {
    Visitor ann("ann", "ann.key"), bob("bob", "bob.key");
    for (Visitor *it : {&ann, &bob}) OK(it->open(it->guest(FDSYNC_WAY_QUICK_MATCH)));
    play(ann, bob);
}

static void a_wrong_code_and_another_version_are_named() {
    Visitor ann("ann", "ann.key"), bob("bob", "bob.key"), cyd("cyd", "cyd.key");
    FAILS(bob.join("22"), FDSYNC_ERROR_WRONG_CODE, "6 or 9");
    OK(bob.join("222 222"));
    FAILS(failure_of(bob), FDSYNC_ERROR_WRONG_CODE, "code");
    cyd.name = "test 2";
    OK(cyd.join(ann.create({})));
    FAILS(failure_of(cyd), FDSYNC_ERROR_OTHER_GAME, "version");
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    server = argv[1];
    RUN(a_listed_room_is_found_joined_locked_and_started);
    RUN(a_hosted_room_is_reached_through_the_relay_and_outlives_its_host);
    RUN(quick_match_pairs_two);
    RUN(a_wrong_code_and_another_version_are_named);
}
