// A store with no game: a shared to-do list that also works while its server is away.
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "fdsync.h"

static const char USAGE[] = "Usage: board token KEY_FILE USER\n"
                            "       board SERVER TOKEN COPY_FILE [TITLE]...\n";

// Hands an error up to main, which prints its message.
#define TRY(call)                      \
    do {                               \
        FdsyncResult result = (call);  \
        if (result < 0) return result; \
    } while (0)

enum { PATIENCE_SECS = 5, MAX_TITLE = 200 };

static const FdsyncField FIELDS[] = {{"Card", "place", FDSYNC_FIELD_LIST}, {"Card", "title", 0}};
static const FdsyncApp BOARD = {sizeof(FdsyncApp), "c board 1", FIELDS, 2};

// The three writes are one commit, so nobody sees a card without its title.
static FdsyncResult add(FdsyncSession *session, const char *title) {
    char card[FDSYNC_NAME_SIZE];
    TRY(fdsync_store_unique_name(session, card, sizeof card));
    TRY(fdsync_store_create(session, "Card", card));
    TRY(fdsync_store_set(session, "Card", card, "title", title, strlen(title)));
    TRY(fdsync_store_list_insert(session, "Card", card, "place", "todo", SIZE_MAX));
    return fdsync_store_commit(session, NULL);
}

// An editor would do this once per drawn frame, and never wait.
static FdsyncResult catch_up(FdsyncSession *session) {
    for (time_t give_up = time(NULL) + PATIENCE_SECS; time(NULL) < give_up;) {
        TRY(fdsync_wait(session));
        FdsyncView view;
        TRY(fdsync_update(session, &view));
        for (FdsyncStoreEvent event; fdsync_store_poll_event(session, &event) == FDSYNC_OK;) {
            if (event.type == FDSYNC_STORE_REFUSED) fprintf(stderr, "refused: %s\n", event.message);
        }
        for (FdsyncEvent event; fdsync_poll_event(session, &event) == FDSYNC_OK;) {
            if (event.error < 0) fprintf(stderr, "warning: %s\n", event.message);
        }
        uint64_t is_settled, percent;
        TRY(fdsync_stat(session, FDSYNC_STAT_STORE_SETTLED, &is_settled));
        TRY(fdsync_stat(session, FDSYNC_STAT_STORE_LOADED_PERCENT, &percent));
        if (view.status == FDSYNC_STATUS_LOBBY && is_settled && percent == 100) return FDSYNC_OK;
    }
    fputs("offline: what is new waits in the copy\n", stderr);
    return FDSYNC_OK;
}

static FdsyncResult print(FdsyncSession *session) {
    const char *const *cards;
    size_t count;
    TRY(fdsync_store_list(session, "Card", "place", "todo", &cards, &count));
    for (size_t i = 0; i < count; i++) {
        char title[MAX_TITLE + 1] = {0};
        TRY(fdsync_store_get(session, "Card", cards[i], "title", title, MAX_TITLE, NULL));
        printf("%zu. %s\n", i + 1, title);
    }
    return FDSYNC_OK;
}

static FdsyncResult edit(FdsyncSession *session, char **titles) {
    while (*titles) TRY(add(session, *titles++));
    TRY(catch_up(session));
    return print(session);
}

// This belongs on a backend: whoever has the key can enter any room.
static FdsyncResult print_token(const char *key_file, const char *user) {
    const FdsyncOption options[] = {{FDSYNC_ROOM_SEATS, 0}, {FDSYNC_ROOM_STORE_BYTES, 1 << 20}};
    char token[FDSYNC_TOKEN_SIZE];
    TRY(fdsync_mint_token(key_file, "board", user, options, 2, token, sizeof token));
    puts(token);
    return FDSYNC_OK;
}

int main(int argc, char **argv) {
    FdsyncSession *session = NULL;
    FdsyncResult result;
    if (argc == 4 && !strcmp(argv[1], "token")) {
        result = print_token(argv[2], argv[3]);
    } else if (argc >= 4) {
        const FdsyncSetup setup = {.size = sizeof setup,
                                   .way = FDSYNC_WAY_CONNECT,
                                   .app = &BOARD,
                                   .server = argv[1],
                                   .token = argv[2],
                                   .saved_copy = argv[3]};
        result = fdsync_open(&setup, &session);
        if (result == FDSYNC_OK) result = edit(session, argv + 4);
    } else {
        fputs(USAGE, stderr);
        return 2;
    }
    if (result < 0) fprintf(stderr, "error: %s\n", fdsync_error_message());
    fdsync_free(session);
    return result < 0;
}
