// State sync: a world that a host or a server simulates, and what its clients draw.
#include <atomic>
#include <cmath>

#include "kit.hpp"

enum : uint32_t { SEATS = 40, CLOCK = 50, FAR = 51, HIDDEN = 52, BULLET = 53, RIDER = 54 };

// The first byte of a command. The rest of LOOK is the moment that its player saw.
static const char FIRE = 'f', LOOK = 'l', BREAK = 'b', END = 'e';

struct Lane {
    float x[SEATS];
    bool is_in[SEATS];
    uint32_t frames, shots, shooter;
    int64_t purse[SEATS];
    char room[33], users[SEATS][33];
};

static std::atomic<int> alive(0);
static std::atomic<FdsyncSession *> forbidden(nullptr);

static Lane &lane(void *world) { return *static_cast<Lane *>(world); }

static FdsyncEntity entity(uint32_t id, float x, uint32_t flags = 0) {
    FdsyncEntity it = {};
    it.id = id;
    it.flags = flags;
    it.position[0] = x;
    return it;
}

static FdsyncEntity bullet() {
    FdsyncEntity it = entity(BULLET, 5, FDSYNC_ENTITY_KEYED);
    it.spawn_key = 77;
    return it;
}

static float pace(FdsyncFrame *frame, uint32_t seat) {
    int8_t stick;
    fdsync_frame_input(frame, seat, &stick, 1, nullptr);
    return static_cast<float>(stick) / 8;
}

static char verb(FdsyncBytes command) { return *static_cast<const char *>(command.data); }

// Tells how far the clock was behind when the player looked.
static void look(Lane &world, FdsyncFrame *frame, uint32_t seat, FdsyncBytes command) {
    uint64_t time;
    memcpy(&time, static_cast<const char *>(command.data) + 1, sizeof time);
    const FdsyncEntity *seen;
    size_t count;
    OK(fdsync_frame_seen_by(frame, seat, time, &seen, &count));
    for (size_t i = 0; i < count; i++) {
        float age = static_cast<float>(world.frames) - seen[i].values[0];
        if (seen[i].id == CLOCK) OK(fdsync_frame_emit_of(frame, 2, CLOCK, &age, sizeof age));
    }
    const float far[3] = {5000, 0, 0};
    OK(fdsync_frame_emit_at(frame, 3, far, "far", 3));
    FAILS(fdsync_frame_emit(frame, 4, world.users, 48), FDSYNC_ERROR_TOO_LARGE, "47");
}

static void step(void *data, FdsyncFrame *frame) {
    Lane &world = lane(data);
    for (uint32_t seat = 0; seat < SEATS; seat++) {
        world.is_in[seat] = fdsync_frame_seat(frame, seat) & FDSYNC_SEAT_PRESENT;
        world.x[seat] += pace(frame, seat);
    }
    uint32_t seat;
    FdsyncBytes command;
    for (size_t i = 0; fdsync_frame_command(frame, i, &seat, &command) == FDSYNC_OK; i++) {
        if (verb(command) == LOOK) look(world, frame, seat, command);
        if (verb(command) == BREAK) OK(fdsync_frame_fail(frame, "the lane broke"));
        if (verb(command) == END) OK(fdsync_frame_end(frame, world.room, strlen(world.room)));
        if (verb(command) != FIRE) continue;
        world.shots++, world.purse[seat]++, world.shooter = seat;
        OK(fdsync_frame_emit(frame, 1, "bang", 4));
    }
    if (FdsyncSession *session = forbidden) CHECK(fdsync_leave(session) == FDSYNC_ERROR_BUSY);
    world.frames++;
}

static void predict(void *, FdsyncFrame *frame) {
    const FdsyncEntity *group, *around;
    size_t count, others;
    OK(fdsync_frame_group(frame, &group, &count));
    OK(fdsync_frame_surroundings(frame, &around, &others));
    if (count == 0) return;
    CHECK(group->id == frame->own_seat && group->flags & FDSYNC_ENTITY_OWN);
    for (size_t i = 0; i < others; i++) CHECK(around[i].id != group->id);
    FdsyncEntity own = *group, shot = bullet();
    own.position[0] += pace(frame, frame->own_seat);
    OK(fdsync_frame_move(frame, &own));
    CHECK(fdsync_frame_despawn(frame, own.id) == FDSYNC_NONE);
    FdsyncBytes command;
    for (size_t i = 0; fdsync_frame_command(frame, i, nullptr, &command) == FDSYNC_OK; i++) {
        if (verb(command) != FIRE) continue;
        uint32_t id;
        OK(fdsync_frame_spawn(frame, &shot, &id));
        if (id >> 31) {
            OK(fdsync_frame_despawn(frame, id));
            OK(fdsync_frame_spawn(frame, &shot, nullptr));
        }
        OK(fdsync_frame_emit(frame, 1, "bang", 4));
    }
}

static void publish(void *data, FdsyncPublisher *publisher) {
    const Lane &world = lane(data);
    FdsyncEntity clock = entity(CLOCK, 9000, FDSYNC_ENTITY_ALWAYS_VISIBLE);
    clock.values[0] = static_cast<float>(world.frames);
    FdsyncEntity rider = entity(RIDER, world.x[0], FDSYNC_ENTITY_ATTACHED);
    rider.offset[1] = 2;
    std::vector<FdsyncEntity> all = {clock, rider, entity(FAR, 5000), entity(HIDDEN, 1)};
    if (world.shots) all.push_back(bullet());
    for (uint32_t seat = 0; seat < SEATS; seat++) {
        if (!world.is_in[seat]) continue;
        all.push_back(entity(seat, world.x[seat]));
        all.back().data = {world.users[seat], strlen(world.users[seat])};
        all.back().values[0] = static_cast<float>(world.purse[seat]);
    }
    for (const FdsyncEntity &it : all) OK(fdsync_publish(publisher, &it));
    FdsyncEntity lost = entity(99, NAN);
    FAILS(fdsync_publish(publisher, &lost), FDSYNC_ERROR_ARGUMENT, "entity 99 has a number");
}

static FdsyncWorld describe() {
    static const FdsyncField fields[] = {{"Score", "shots", FDSYNC_FIELD_ROOM}};
    FdsyncWorld it = {};
    it.size = sizeof it;
    it.name = "lane 1";
    it.fields = fields;
    it.field_count = 1;
    it.predict = predict;
    it.create = [](void *) -> void * { return alive++, new Lane(); };
    it.destroy = [](void *, void *world) { delete &lane(world), alive--; };
    it.start = [](void *, FdsyncFrame *frame) { CHECK(frame->id == 0); };
    it.step = step;
    it.publish = publish;
    it.sight = [](void *, uint32_t seat, FdsyncSight *sight) {
        if (seat != FDSYNC_NO_SEAT) sight->own = seat, sight->radius = 1000;
    };
    it.may_see = [](void *, uint32_t, uint32_t id) { return id != HIDDEN; };
    it.predicts = [](void *world, uint32_t seat, uint32_t id) {
        return id == BULLET && seat == lane(world).shooter;
    };
    it.enter_room = [](void *world, const char *room) {
        snprintf(lane(world).room, 33, "%s", room);
    };
    it.welcome = [](void *world, uint32_t seat, const char *user) {
        snprintf(lane(world).users[seat], 33, "%s", user);
    };
    it.save = [](void *world, void *buffer, size_t size) {
        if (size >= sizeof(Lane)) memcpy(buffer, world, sizeof(Lane));
        return sizeof(Lane);
    };
    it.load = [](void *world, const void *data, size_t len) {
        if (len == sizeof(Lane)) memcpy(world, data, len);
        return len == sizeof(Lane);
    };
    it.save_user = [](void *world, uint32_t seat, void *buffer, size_t size) {
        if (size >= sizeof(int64_t)) memcpy(buffer, &lane(world).purse[seat], sizeof(int64_t));
        return sizeof(int64_t);
    };
    it.load_user = [](void *world, uint32_t seat, const void *data, size_t len) {
        lane(world).purse[seat] = 100;
        if (data) memcpy(&lane(world).purse[seat], data, sizeof(int64_t));
        return !data || len == sizeof(int64_t);
    };
    it.visit_store = [](void *world, FdsyncSession *room) {
        FAILS(fdsync_update(room, nullptr), FDSYNC_ERROR_STATE, "only a store");
        if (!lane(world).shots || fdsync_store_contains(room, "Score", "all") == FDSYNC_OK) return;
        OK(fdsync_store_create(room, "Score", "all"));
        OK(fdsync_store_set(room, "Score", "all", "shots", "1", 1));
        OK(fdsync_store_commit(room, nullptr));
    };
    return it;
}

static const FdsyncWorld LANE = describe();

// At a rate that valgrind keeps up with.
static Options room(Options more = {}) {
    more.insert(more.begin(), {{FDSYNC_ROOM_PACING, FDSYNC_PACING_STATE_SYNC},
                               {FDSYNC_ROOM_RATE, 20},
                               {FDSYNC_ROOM_UPDATES_PER_SEC, 10},
                               {FDSYNC_ROOM_STORE_BYTES, 4096},
                               {FDSYNC_ROOM_SILENCE_SECS, 60}});
    return more;
}

struct Runner : Machine {
    static FdsyncSetup of(uint32_t way, const char *user = "ann", const FdsyncWorld &world = LANE) {
        FdsyncSetup it = setup(way, user);
        it.world = &world;
        return it;
    }

    // Valid until the next call.
    const FdsyncEntity *find(uint32_t id, decltype(fdsync_entities) *list = fdsync_entities) {
        const FdsyncEntity *all;
        size_t count;
        OK(list(session, &all, &count));
        for (size_t i = 0; i < count; i++) {
            if (all[i].id == id) return &all[i];
        }
        return nullptr;
    }

    // These are NaN while the entity is out of sight.
    float x(uint32_t id, decltype(fdsync_entities) *list = fdsync_entities) {
        const FdsyncEntity *it = find(id, list);
        return it ? it->position[0] : NAN;
    }

    float value(uint32_t id) {
        const FdsyncEntity *it = find(id);
        return it ? it->values[0] : NAN;
    }

    void send(const std::string &command) {
        OK(fdsync_command(session, 0, command.data(), command.size(), nullptr));
    }

    const Seen *effect(uint64_t key) {
        for (const Seen &it : seen) {
            if (it.event.type == FDSYNC_EVENT_EFFECT_CONFIRMED && it.event.key == key) return &it;
        }
        return nullptr;
    }
};

static void start(std::vector<Machine *> machines) {
    for (Machine *machine : machines) OK(fdsync_ready(machine->session, 0, "", 0));
    run(machines, [&] {
        for (Machine *it : machines) {
            if (!(static_cast<Runner *>(it)->value(CLOCK) > 10)) return false;
        }
        return true;
    });
}

static void a_guest_predicts_itself_sees_the_others_and_its_recording_plays() {
    FdsyncWorld joins_only = {};
    joins_only.size = sizeof joins_only;
    joins_only.name = LANE.name, joins_only.predict = predict;
    joins_only.fields = LANE.fields, joins_only.field_count = 1;
    Runner ann, bob, replay;
    FAILS(ann.open(Runner::of(FDSYNC_WAY_HOST, "ann", joins_only), room()), FDSYNC_ERROR_ARGUMENT,
          "`create`");
    OK(ann.open(Runner::of(FDSYNC_WAY_HOST), room()));
    forbidden = ann.session;
    bob.connect(Runner::of(0, "bob", joins_only), ann.address(), room());
    OK(fdsync_record(bob.session, "lane.fdsr"));
    start({&ann, &bob});
    CHECK(!bob.find(FAR) && !bob.find(HIDDEN) && bob.saw(FDSYNC_EVENT_ENTITY_ENTERED));
    CHECK(bob.find(1)->flags == (FDSYNC_ENTITY_OWN | FDSYNC_ENTITY_PREDICTED));
    CHECK(bob.find(0)->flags == 0 && text(bob.find(0)->data) == "ann");
    CHECK(bob.find(RIDER)->position[1] == 2 && !bob.view.state.data);

    run({&ann, &bob}, [&] {
        int8_t stick = 4;
        OK(fdsync_input(bob.session, 0, &stick, 1, 0));
        return ann.x(1) > 3 && bob.x(1) > bob.x(1, fdsync_newest_entities);
    });

    bob.send({FIRE});
    run({&ann, &bob}, [&] {
        return bob.find(BULLET) && ann.find(BULLET) && ann.effect(1) &&
               fdsync_store_contains(bob.session, "Score", "all") == FDSYNC_OK;
    });
    run({&ann, &bob}, [&] { return bob.saw(FDSYNC_EVENT_ENTITY_MATCHED); });
    CHECK(bob.saw(FDSYNC_EVENT_ENTITY_MATCHED)->event.key == (uint64_t{0x8000004d} << 32 | BULLET));
    CHECK(bob.find(BULLET)->flags & FDSYNC_ENTITY_PREDICTED && ann.effect(1)->data == "bang");

    uint64_t time = bob.stat(FDSYNC_STAT_VIEW_TIME);
    CHECK(std::fabs(static_cast<float>(time) / 256 - bob.value(CLOCK)) < 0.1);
    bob.send(LOOK + std::string(reinterpret_cast<char *>(&time), sizeof time));
    run({&ann, &bob}, [&] { return bob.effect(2); });
    float age;
    bob.effect(2)->data.copy(reinterpret_cast<char *>(&age), sizeof age);
    CHECK(age >= 1 && age <= 6 && bob.stat(FDSYNC_STAT_VIEW_LAG_MICROS) > 0);

    ann.send({END});
    run({&ann, &bob}, [&] { return bob.saw(FDSYNC_EVENT_MATCH_ENDED); });
    CHECK(bob.saw(FDSYNC_EVENT_MATCH_ENDED)->data == "den" && !bob.effect(3));
    forbidden = nullptr;
    bob.close();

    FdsyncSetup setup = Runner::of(FDSYNC_WAY_REPLAY, "", joins_only);
    setup.replay = "lane.fdsr";
    OK(replay.open(setup));
    auto halfway = [](FdsyncSession *session, const FdsyncEntity **all, size_t *count) {
        return fdsync_replay_entities(session, 0.5, all, count);
    };
    while (fdsync_replay_step(replay.session, &replay.view) == FDSYNC_OK) {
    }
    CHECK(replay.x(1, halfway) > 3 && replay.view.frame == replay.stat(FDSYNC_STAT_LAST_FRAME));
    OK(fdsync_store_contains(replay.session, "Score", "all"));
    OK(fdsync_replay_seek(replay.session, 8, nullptr));
    CHECK(!replay.find(BULLET, halfway) && replay.find(CLOCK, halfway));
}

static void a_seat_beyond_32_plays() {
    const Options large = room({{FDSYNC_ROOM_SEATS, SEATS},
                                {FDSYNC_ROOM_INPUT_BUDGET, 64},
                                {FDSYNC_ROOM_LATE_JOIN, 1},
                                {FDSYNC_USER_SEAT, 39}});
    Runner ann;
    OK(ann.open(Runner::of(FDSYNC_WAY_HOST), large));
    start({&ann});
    uint32_t seat;
    OK(fdsync_local_seat(ann.session, 0, &seat));
    CHECK(seat == 39 && ann.view.local_seats == 0);
    run({&ann}, [&] {
        int8_t stick = 8;
        OK(fdsync_input(ann.session, 0, &stick, 1, 0));
        return ann.x(39, fdsync_newest_entities) > 3;
    });
}

static void a_refused_entity_and_a_world_that_fails_are_told() {
    Runner ann;
    OK(ann.open(Runner::of(FDSYNC_WAY_OFFLINE),
                room({{FDSYNC_ROOM_SEATS, 1}, {FDSYNC_HOST_MAX_ENTITIES, RIDER}})));
    start({&ann});
    run({&ann}, [&] { return ann.saw(FDSYNC_EVENT_ENTITY_REFUSED); });
    CHECK(ann.saw(FDSYNC_EVENT_ENTITY_REFUSED)->event.key == RIDER);
    ann.send({BREAK});
    CHECK(failure_of(ann) == FDSYNC_ERROR_CLOSED);
    const Seen *failed = ann.saw(FDSYNC_EVENT_FAILED);
    CHECK(failed && failed->event.error == FDSYNC_ERROR_GAME &&
          failed->message.find("the lane broke") != std::string::npos);
}

static void a_world_goes_on_with_its_hosts_successor() {
    Runner ann, bob;
    OK(ann.open(Runner::of(FDSYNC_WAY_HOST), room({{FDSYNC_HOST_MIGRATION, 1}})));
    bob.connect(Runner::of(0, "bob"), ann.address(), room());
    start({&ann, &bob});
    bob.send({FIRE});
    run({&ann, &bob}, [&] { return ann.find(BULLET) && ann.stat(FDSYNC_STAT_VOTERS) == 2; });
    const float before = bob.value(CLOCK);
    ann.close();
    run({&bob}, [&] { return bob.stat(FDSYNC_STAT_IS_HOSTING) && bob.value(CLOCK) > before + 20; });
    CHECK(bob.find(BULLET) && !bob.saw(FDSYNC_EVENT_MATCH_LOST));
}

static void a_served_world_outlives_its_server_and_a_record_follows_its_user() {
    const Options alone = room({{FDSYNC_ROOM_SEATS, 1}});
    Server server;
    server.setup.world = &LANE;
    server.setup.storage = "served";
    server.open();
    Runner ann;
    ann.connect(Runner::of(0), server.address, alone);
    start({&ann});
    run({&ann}, [&] { return ann.value(0) == 100; });
    ann.send({FIRE});
    run({&ann}, [&] { return ann.value(0) == 101; });
    CHECK(server.saw(FDSYNC_SERVER_ADMITTED)->user == "ann" && alive == 1);

    OK(fdsync_server_suspend(server.server, 5));
    run({&ann}, [&] { return server.saw(FDSYNC_SERVER_STOPPED); });
    server.close();
    CHECK(alive == 0);
    const float before = ann.value(CLOCK);
    server.open();
    run({&ann}, [&] { return ann.stat(FDSYNC_STAT_TAKEOVERS) && ann.value(CLOCK) > before + 20; });
    CHECK(ann.find(BULLET) && !ann.saw(FDSYNC_EVENT_MATCH_LOST));

    ann.close();
    FdsyncSetup elsewhere = Runner::of(0);
    elsewhere.room = "cave";
    ann.connect(elsewhere, server.address, alone);
    start({&ann});
    run({&ann}, [&] { return ann.value(0) == 101; });
    CHECK(!ann.find(BULLET));
    ann.send({BREAK});
    CHECK(failure_of(ann) == FDSYNC_ERROR_CLOSED);
    until(ann, [&] { return server.saw(FDSYNC_SERVER_ROOM_FAILED); });
    CHECK(server.saw(FDSYNC_SERVER_ROOM_FAILED)->message.find("lane broke") != std::string::npos);
}

int main() {
    OK(fdsync_create_key("key"));
    RUN(a_guest_predicts_itself_sees_the_others_and_its_recording_plays);
    RUN(a_seat_beyond_32_plays);
    RUN(a_refused_entity_and_a_world_that_fails_are_told);
    RUN(a_world_goes_on_with_its_hosts_successor);
    RUN(a_served_world_outlives_its_server_and_a_record_follows_its_user);
    CHECK(alive == 0);
}
