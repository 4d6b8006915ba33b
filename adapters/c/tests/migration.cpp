// Rooms that outlive the player who hosts them.
#include <csignal>

#include "kit.hpp"

static const char *program;

static void a_guest_takes_over_and_the_first_host_comes_back_with_its_key() {
    const Options room = {{FDSYNC_ROOM_SEATS, 3}, {FDSYNC_HOST_MIGRATION, 1}};
    Machine ann, bob, cyd;
    OK(ann.open(Machine::setup(FDSYNC_WAY_HOST), room));
    bob.connect(Machine::setup(0, "bob"), ann.address(), room);
    run({&ann, &bob}, [&] { return ann.stat(FDSYNC_STAT_VOTERS) == 2; });
    cyd.connect(Machine::setup(0, "cyd"), ann.address(), room);
    for (Machine *machine : {&ann, &bob, &cyd}) keep_count(*machine);
    start_match({&ann, &bob, &cyd});
    run({&ann, &bob, &cyd}, [&] { return ann.stat(FDSYNC_STAT_VOTERS) == 3; });
    CHECK(ann.stat(FDSYNC_STAT_IS_HOSTING) && !bob.stat(FDSYNC_STAT_IS_HOSTING));
    FAILS(fdsync_close_room(bob.session), FDSYNC_ERROR_STATE, "hosts no room");

    const std::string first = ann.address(), before = text(cyd.view.confirmed_state);
    ann.close();
    run({&bob, &cyd}, [&] {
        return cyd.stat(FDSYNC_STAT_TAKEOVERS) == 1 &&
               cyd.view.confirmed_state.len > before.size() + 3;
    });
    CHECK(bob.stat(FDSYNC_STAT_IS_HOSTING) && cyd.log.find(before) == 0);
    CHECK(!cyd.saw(FDSYNC_EVENT_DESYNC) && !cyd.saw(FDSYNC_EVENT_MATCH_LOST));

    char address[FDSYNC_ADDRESS_SIZE];
    OK(fdsync_host_address(cyd.session, address, sizeof address));
    CHECK(address != first);
    FdsyncSetup back = Machine::setup(FDSYNC_WAY_CONNECT);
    back.server = address;
    OK(ann.open(back, room));
    run({&ann, &bob, &cyd}, [&] { return ann.saw(FDSYNC_EVENT_CONNECTED); });
    OK(fdsync_close_room(bob.session));
    CHECK(failure_of(cyd) == FDSYNC_ERROR_CLOSED);
}

// In a process of its own, so that it can die with no goodbye.
static void host_until_killed() {
    Machine host;
    keep_count(host);
    OK(host.open(Machine::setup(FDSYNC_WAY_HOST), {{FDSYNC_HOST_MIGRATION, 1}}));
    OK(fdsync_ready(host.session, 0, "", 0));
    printf("%d %s\n", getpid(), host.address().c_str());
    fflush(stdout);
    run({&host}, [] { return false; });
}

static void the_guest_of_a_dead_host_goes_on_in_a_room_of_its_own() {
    FILE *host = popen(("exec " + std::string(program) + " host").c_str(), "r");
    char line[100];
    CHECK(host && fgets(line, sizeof line, host));
    std::string address = strchr(line, ' ') + 1;
    address.pop_back();
    Machine bob, successor;
    keep_count(bob);
    keep_count(successor);
    bob.connect(Machine::setup(0, "bob"), address);
    start_match({&bob});
    CHECK(kill(static_cast<pid_t>(strtol(line, nullptr, 10)), SIGKILL) == 0);
    pclose(host);
    run({&bob}, [&] { return bob.saw(FDSYNC_EVENT_HOST_LOST); });

    const std::string reached = text(bob.view.confirmed_state);
    FdsyncSetup setup = Machine::setup(FDSYNC_WAY_OFFLINE, "bob");
    setup.successor_of = bob.session;
    FAILS(successor.open(setup), FDSYNC_ERROR_ARGUMENT, "FDSYNC_WAY_HOST");
    setup.way = FDSYNC_WAY_HOST;
    setup.listen = "127.0.0.1:0";
    OK(successor.open(setup, {{FDSYNC_ROOM_LATE_JOIN, 1}}));
    start_match({&successor});
    CHECK(reached.size() >= 2 && successor.log.find(reached + "bc") == 0);
    CHECK(successor.view.local_seats == 2);
}

int main(int argc, char **argv) {
    program = argv[0];
    if (argc == 2) host_until_killed();
    OK(fdsync_create_key("key"));
    RUN(a_guest_takes_over_and_the_first_host_comes_back_with_its_key);
    RUN(the_guest_of_a_dead_host_goes_on_in_a_room_of_its_own);
}
