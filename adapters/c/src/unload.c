// Finds all that would still point into the shared library after dlclose, on glibc.
//
// The linker sends the library's own calls of three functions to their __wrap_ names:
//   - pthread_detach: the thread is kept, to be joined.
//   - pthread_key_create: the key is kept, to be deleted, since its destructor is our code.
//   - __cxa_thread_atexit_impl has no wrapper, so Rust finds none and uses a key instead. glibc
//     would keep the library loaded for as long as any thread that had called it lives.
// In the static library nothing is wrapped, and the __real_ names are NULL.

// NOLINTBEGIN(bugprone-reserved-identifier): glibc and the linker choose these names.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

#define WEAK __attribute__((weak))

WEAK int __real_pthread_detach(pthread_t thread);
WEAK int __real_pthread_key_create(pthread_key_t *key, void (*destroy)(void *));

typedef struct Detached {
    pthread_t thread;
    struct Detached *next;
} Detached;

// Rust's standard library makes one.
enum { MAX_KEYS = 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Detached *detached;
static pthread_key_t keys[MAX_KEYS];
static int key_count;
// A thread or a key could not be kept, so the library must stay.
static bool has_lost_track;
// The library's own hold on itself, so that a dlclose without fdsync_shutdown does no harm.
static void *self;

static void join_finished(void) {
    for (Detached **link = &detached; *link;) {
        Detached *it = *link;
        if (pthread_tryjoin_np(it->thread, NULL) == 0) {
            *link = it->next;
            free(it);
        } else {
            link = &it->next;
        }
    }
}

WEAK int __wrap_pthread_detach(pthread_t thread) {
    Detached *it = malloc(sizeof *it);
    pthread_mutex_lock(&lock);
    join_finished();
    if (it) {
        *it = (Detached){thread, detached};
        detached = it;
    } else {
        has_lost_track = true;
    }
    pthread_mutex_unlock(&lock);
    return it ? 0 : __real_pthread_detach(thread);
}

WEAK int __wrap_pthread_key_create(pthread_key_t *key, void (*destroy)(void *)) {
    int error = __real_pthread_key_create(key, destroy);
    // Rust deletes a key of 0 at once, and makes another.
    if (error || *key == 0) return error;
    pthread_mutex_lock(&lock);
    if (key_count < MAX_KEYS) {
        keys[key_count++] = *key;
    } else {
        has_lost_track = true;
    }
    pthread_mutex_unlock(&lock);
    return 0;
}

bool fdsync_private_is_shared(void) { return __real_pthread_detach != NULL; }
// NOLINTEND(bugprone-reserved-identifier)

// Lets go of the library if its last thread has ended, and returns whether that is so.
bool fdsync_private_let_go(void) {
    pthread_mutex_lock(&lock);
    join_finished();
    bool is_idle = !detached && !has_lost_track;
    void *held = is_idle ? self : NULL;
    if (held) self = NULL;
    pthread_mutex_unlock(&lock);
    if (held) dlclose(held);
    return is_idle;
}

__attribute__((constructor)) static void hold(void) {
    Dl_info library;
    if (fdsync_private_is_shared() && dladdr(&self, &library)) {
        self = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    }
}

// This also runs when the process ends, where threads may still use the keys.
__attribute__((destructor)) static void delete_keys(void) {
    while (!self && key_count > 0) pthread_key_delete(keys[--key_count]);
}
