// Apps that have only a store: lists, presence, undo, and work that outlasts its processes.
#include "kit.hpp"

static const FdsyncField FIELDS[] = {
    {"Card", "PLACE", FDSYNC_FIELD_LIST},
    {"Card", "TITLE", 0},
    {"Card", "VOTES", FDSYNC_FIELD_SUM},
    {"Cursor", "AT", FDSYNC_FIELD_PRESENCE | FDSYNC_FIELD_REALTIME},
};
static const FdsyncApp BOARD = {sizeof BOARD, "board 1", FIELDS, 4};
static const Options ROOM = {{FDSYNC_ROOM_SEATS, 0}, {FDSYNC_ROOM_STORE_BYTES, 64 << 10}};

struct Editor : Machine {
    static FdsyncSetup board(uint32_t way, const char *user = "ann") {
        FdsyncSetup it = setup(way, user);
        it.app = &BOARD;
        return it;
    }

    void add(const char *card, const char *list = "todo", size_t index = SIZE_MAX) {
        OK(fdsync_store_create(session, "Card", card));
        OK(fdsync_store_list_insert(session, "Card", card, "PLACE", list, index));
        OK(fdsync_store_commit_undoable(session, nullptr));
    }

    std::string list(const char *list = "todo") {
        const char *const *names;
        size_t count;
        OK(fdsync_store_list(session, "Card", "PLACE", list, &names, &count));
        std::string all;
        for (size_t i = 0; i < count; i++) all += std::string(i ? " " : "") + names[i];
        return all;
    }

    bool is_current() {
        return view.status == FDSYNC_STATUS_LOBBY && stat(FDSYNC_STAT_STORE_SETTLED) &&
               stat(FDSYNC_STAT_STORE_LOADED_PERCENT) == 100;
    }
};

static void lists_are_shared_and_undo_leaves_the_work_of_others() {
    Editor ann, bob;
    OK(ann.open(Editor::board(FDSYNC_WAY_HOST)));
    bob.connect(Editor::board(0, "bob"), ann.address(), ROOM);
    run({&ann, &bob}, [&] { return ann.is_current() && bob.is_current(); });
    CHECK(fdsync_store_undo(ann.session) == FDSYNC_NONE && !ann.stat(FDSYNC_STAT_CAN_UNDO));
    ann.add("milk");
    ann.add("eggs", "todo", 0);
    run({&ann, &bob}, [&] { return bob.list() == "eggs milk"; });
    bool has_heard = false;
    for (FdsyncStoreEvent it; fdsync_store_poll_event(bob.session, &it) == FDSYNC_OK;) {
        has_heard |= it.type == FDSYNC_STORE_SET && text(it.data) == "todo";
    }
    CHECK(has_heard);

    bob.add("tea", "todo", 1);
    ann.add("milk", "done");
    run({&ann, &bob}, [&] { return ann.list() == "eggs tea" && bob.list("done") == "milk"; });
    OK(fdsync_store_undo(ann.session));
    run({&ann, &bob}, [&] { return bob.list() == "eggs tea milk"; });
    CHECK(ann.stat(FDSYNC_STAT_CAN_REDO));
    OK(fdsync_store_redo(ann.session));
    OK(fdsync_store_unset(ann.session, "Card", "eggs", "PLACE"));
    OK(fdsync_store_commit(ann.session, nullptr));
    run({&ann, &bob}, [&] { return bob.list() == "tea" && ann.is_current(); });
    OK(fdsync_store_contains(bob.session, "Card", "eggs"));
    CHECK(ann.stat(FDSYNC_STAT_STORE_HASH) == bob.stat(FDSYNC_STAT_STORE_HASH));
    CHECK(ann.stat(FDSYNC_STAT_STORE_BYTES_USED) > 0);
    uint32_t frame;
    OK(fdsync_store_frame_of(bob.session, "Card", "tea", "PLACE", &frame));
    CHECK(fdsync_store_frame_of(bob.session, "Card", "tea", "TITLE", &frame) == FDSYNC_NONE);

    char one[FDSYNC_NAME_SIZE], other[FDSYNC_NAME_SIZE];
    OK(fdsync_store_unique_name(ann.session, one, sizeof one));
    OK(fdsync_store_unique_name(bob.session, other, sizeof other));
    CHECK(strlen(one) == 13 && strcmp(one, other) != 0);
}

static void a_cursor_goes_with_its_user() {
    Editor ann, bob;
    OK(ann.open(Editor::board(FDSYNC_WAY_HOST)));
    bob.connect(Editor::board(0, "bob"), ann.address(), ROOM);
    char user[FDSYNC_NAME_SIZE], owner[FDSYNC_NAME_SIZE];
    run({&ann, &bob},
        [&] { return fdsync_store_user(bob.session, user, sizeof user) == FDSYNC_OK; });
    OK(fdsync_store_create(bob.session, "Cursor", user));
    OK(fdsync_store_set(bob.session, "Cursor", user, "AT", "7", 1));
    OK(fdsync_store_commit(bob.session, nullptr));
    char at = 0;
    run({&ann, &bob}, [&] {
        return fdsync_store_get(ann.session, "Cursor", "bob", "AT", &at, 1, nullptr) == FDSYNC_OK;
    });
    OK(fdsync_store_owner(ann.session, "Cursor", "bob", owner, sizeof owner));
    CHECK(at == '7' && !strcmp(owner, "bob"));
    bob.close();
    run({&ann}, [&] { return fdsync_store_contains(ann.session, "Cursor", "bob") == FDSYNC_NONE; });
}

static void a_hosted_store_comes_back_from_its_storage() {
    Editor ann;
    FdsyncSetup setup = Editor::board(FDSYNC_WAY_OFFLINE);
    setup.storage = "hosted";
    OK(ann.open(setup));
    ann.add("milk");
    run({&ann}, [&] { return ann.is_current(); });
    ann.close();
    OK(ann.open(setup));
    run({&ann}, [&] { return ann.list() == "milk"; });
}

static void edits_made_offline_outlast_a_restart_of_both_sides_and_apply_once() {
    Server server;
    server.setup.storage = "served";
    server.open();
    Editor ann, bob, twin;
    FdsyncSetup setup = Editor::board(0);
    setup.saved_copy = "ann.copy";
    ann.connect(setup, server.address, ROOM);
    ann.add("milk");
    run({&ann}, [&] { return ann.is_current(); });
    server.close();

    ann.add("eggs");
    OK(fdsync_store_merge(ann.session, "Card", "milk", "VOTES", 3));
    OK(fdsync_store_commit(ann.session, nullptr));
    run({&ann}, [&] { return ann.stat(FDSYNC_STAT_STORE_SAVED); });
    setup.way = FDSYNC_WAY_OFFLINE;
    FAILS(twin.open(setup), FDSYNC_ERROR_SYSTEM, "another session has it open");
    ann.close();
    ann.connect(setup, server.address, ROOM);
    CHECK(ann.list() == "milk eggs" && !ann.stat(FDSYNC_STAT_STORE_SETTLED));

    server.open();
    bob.connect(Editor::board(0, "bob"), server.address, ROOM);
    run({&ann, &bob}, [&] {
        return ann.is_current() && bob.list() == "milk eggs" &&
               ann.stat(FDSYNC_STAT_STORE_HASH) == bob.stat(FDSYNC_STAT_STORE_HASH);
    });
    int64_t votes;
    OK(fdsync_store_get_number(bob.session, "Card", "milk", "VOTES", &votes));
    CHECK(votes == 3);
    bob.close();

    // A server that has lost its disk does not wipe the copy.
    server.close();
    server.setup.storage = nullptr;
    server.open();
    run({&ann}, [&] { return ann.stat(FDSYNC_STAT_STORE_DIVERGED); });
    CHECK(ann.list() == "milk eggs");
    OK(fdsync_store_save_copy(ann.session, "kept.store"));
    OK(fdsync_store_take_rooms_copy(ann.session));
    run({&ann}, [&] { return ann.is_current() && ann.list().empty(); });
    OK(twin.open(Editor::board(FDSYNC_WAY_OFFLINE)));
    OK(fdsync_store_load(twin.session, "kept.store"));
    run({&twin}, [&] { return twin.list() == "milk eggs"; });
}

static void mistakes_are_named() {
    Editor ann;
    FdsyncSetup setup = Editor::board(FDSYNC_WAY_OFFLINE);
    const FdsyncField mixed[] = {{"Cursor", "AT", FDSYNC_FIELD_PRESENCE}, {"Cursor", "NAME", 0}};
    FdsyncApp app = {sizeof app, "board 1", mixed, 2};
    setup.app = &app;
    FAILS(ann.open(setup), FDSYNC_ERROR_ARGUMENT, "PRESENCE");
    app.field_count = 0;
    FAILS(ann.open(setup), FDSYNC_ERROR_ARGUMENT, "needs `fields`");
    FdsyncGame game = ann.game();
    setup.game = &game;
    FAILS(ann.open(setup), FDSYNC_ERROR_ARGUMENT, "only one");

    OK(ann.open(Editor::board(FDSYNC_WAY_OFFLINE)));
    FdsyncSession *it = ann.session;
    FAILS(fdsync_ready(it, 0, "", 0), FDSYNC_ERROR_STATE, "no matches");
    FAILS(fdsync_store_set(it, "Card", "a", "PLACE", "", 0), FDSYNC_ERROR_ARGUMENT, "in a list");
    FAILS(fdsync_store_list_insert(it, "Card", "a", "TITLE", "todo", 0), FDSYNC_ERROR_ARGUMENT,
          "FDSYNC_FIELD_LIST");
    run({&ann}, [&] { return ann.is_current(); });
    OK(fdsync_store_list_insert(it, "Card", "absent", "PLACE", "todo", 0));
    FAILS(fdsync_store_commit(it, nullptr), FDSYNC_ERROR_NO_SUCH_OBJECT, "create it first");
}

int main() {
    OK(fdsync_create_key("key"));
    RUN(lists_are_shared_and_undo_leaves_the_work_of_others);
    RUN(a_cursor_goes_with_its_user);
    RUN(a_hosted_store_comes_back_from_its_storage);
    RUN(edits_made_offline_outlast_a_restart_of_both_sides_and_apply_once);
    RUN(mistakes_are_named);
}
