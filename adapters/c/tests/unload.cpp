// Loads, uses and unloads the shared library that is its argument, as an editor's reload does.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <future>
#include <string>
#include <thread>

#include <dirent.h>
#include <dlfcn.h>

#include "fdsync.h"

#define CHECK(condition) check(condition, #condition, __LINE__)
// It is not linked with the library.
#define CALL(name) (reinterpret_cast<decltype(&(name))>(dlsym(library, #name)))

static const char *path;
static void *library;

static void check(bool holds, const char *what, int line) {
    if (holds) return;
    fprintf(stderr, "unload.cpp:%d: not true: %s\n", line, what);
    _Exit(1);
}

static int count_in(const char *folder) {
    DIR *listing = opendir(folder);
    CHECK(listing);
    int count = 0;
    while (const dirent *entry = readdir(listing)) count += entry->d_name[0] != '.';
    closedir(listing);
    return count;
}

static bool is_mapped() {
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        if (line.find("libfdsync_c") != std::string::npos) return true;
    }
    return false;
}

// The kernel lists a thread for a moment after it has been joined.
static bool has_threads(int count) {
    for (int tries = 0; tries < 5000 && count_in("/proc/self/task") != count; tries++) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return count_in("/proc/self/task") == count;
}

static const FdsyncField FIELD = {"Counter", "loads", FDSYNC_FIELD_SUM};
static const FdsyncApp APP = {sizeof APP, "loads 1", &FIELD, 1};

static FdsyncSetup setup_for(uint32_t way) {
    FdsyncSetup setup = {};
    setup.size = sizeof setup;
    setup.way = way;
    setup.app = &APP;
    return setup;
}

// Leaves a server and its clients open, with every kind of thread that the library has. Gives how
// often it has run, by the server's database.
static int64_t use() {
    FdsyncServerSetup serve = {};
    serve.size = sizeof serve;
    serve.listen = serve.ws_listen = "127.0.0.1:0";
    serve.key_file = "key", serve.storage = "served", serve.lobby_key_file = "lobby.key";
    FdsyncServer *server;
    CHECK(CALL(fdsync_server_open)(&serve, &server) == FDSYNC_OK);
    uint64_t port, ws_port, is_settled = 0;
    char key[FDSYNC_ADDRESS_SIZE], token[FDSYNC_TOKEN_SIZE], code[FDSYNC_CODE_SIZE];
    CHECK(CALL(fdsync_server_stat)(server, FDSYNC_SERVER_STAT_PORT, &port) == FDSYNC_OK);
    CHECK(CALL(fdsync_server_stat)(server, FDSYNC_SERVER_STAT_WS_PORT, &ws_port) == FDSYNC_OK);
    CHECK(CALL(fdsync_server_lobby_key)(server, key, sizeof key) == FDSYNC_OK);

    const FdsyncOption room[] = {{FDSYNC_ROOM_SEATS, 0}, {FDSYNC_ROOM_STORE_BYTES, 4096}};
    CHECK(CALL(fdsync_mint_token)("key", "den", "ann", room, 2, token, sizeof token) == FDSYNC_OK);
    const std::string url = "ws://127.0.0.1:" + std::to_string(ws_port);
    const std::string lobby = "127.0.0.1:" + std::to_string(port) + "#" + key;
    FdsyncSetup connect = setup_for(FDSYNC_WAY_CONNECT), create = setup_for(FDSYNC_WAY_CREATE_ROOM);
    connect.server = url.c_str(), connect.token = token, connect.saved_copy = "ann.copy";
    create.server = lobby.c_str(), create.user = "bob", create.identity_file = "bob.key";
    FdsyncSession *ann, *bob;
    CHECK(CALL(fdsync_open)(&connect, &ann) == FDSYNC_OK);
    CHECK(CALL(fdsync_open)(&create, &bob) == FDSYNC_OK);
    CALL(fdsync_store_create)(ann, "Counter", "all");
    CALL(fdsync_store_merge)(ann, "Counter", "all", "loads", 1);
    CHECK(CALL(fdsync_store_commit)(ann, nullptr) == FDSYNC_OK);
    for (int tries = 0; !is_settled || CALL(fdsync_room_code)(bob, code, sizeof code); tries++) {
        CHECK(tries < 10000 && CALL(fdsync_wait)(ann) == FDSYNC_OK);
        CHECK(CALL(fdsync_update)(ann, nullptr) == FDSYNC_OK);
        CALL(fdsync_stat)(ann, FDSYNC_STAT_STORE_SETTLED, &is_settled);
    }
    int64_t loads;
    CHECK(CALL(fdsync_store_get_number)(ann, "Counter", "all", "loads", &loads) == FDSYNC_OK);
    CHECK(CALL(fdsync_update)(nullptr, nullptr) == FDSYNC_ERROR_ARGUMENT);
    return loads;
}

static void load() {
    library = dlopen(path, RTLD_NOW);
    CHECK(library);
}

int main(int argc, char **argv) {
    CHECK(argc == 2 && !is_mapped());
    path = argv[1];
    int64_t loads = 0;
    for (int round = 0; round < 3; round++) {
        const int files = count_in("/proc/self/fd");
        load();
        if (round == 0) CHECK(CALL(fdsync_create_key)("key") == FDSYNC_OK);
        CHECK(use() == ++loads && count_in("/proc/self/task") > 5);

        // A reload of scripts, with a thread that has called the library and outlives it.
        CHECK(CALL(fdsync_free_all)() == FDSYNC_OK);
        std::promise<int64_t> used;
        std::promise<void> unloaded;
        std::thread worker([&] {
            used.set_value(use());
            unloaded.get_future().wait();
        });
        CHECK(used.get_future().get() == ++loads);

        CHECK(CALL(fdsync_shutdown)() == FDSYNC_OK && has_threads(2));
        CHECK(CALL(fdsync_shutdown)() == FDSYNC_OK);
        FdsyncSetup offline = setup_for(FDSYNC_WAY_OFFLINE);
        FdsyncSession *session;
        CHECK(CALL(fdsync_open)(&offline, &session) == FDSYNC_ERROR_STATE);
        CHECK(dlclose(library) == 0 && !is_mapped());
        unloaded.set_value();
        worker.join();
        // Those of the poller, which async-io never closes.
        CHECK(has_threads(1) && count_in("/proc/self/fd") <= files + 3);
    }
    puts("ok   a_library_that_is_shut_down_is_unloaded_with_no_thread_left");

    load();
    CHECK(use() == ++loads && dlclose(library) == 0 && is_mapped());
    load();
    CHECK(CALL(fdsync_shutdown)() == FDSYNC_OK && dlclose(library) == 0 && !is_mapped());
    puts("ok   one_that_is_not_shut_down_stays_loaded");
}
