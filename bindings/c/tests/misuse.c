// Null, stale and foreign handles and pointers give codes, also while another thread stops the engine.
#include <pthread.h>
#include <string.h>

#include "../examples/check.h"

#define EXPECT(code, call)                                                                     \
    do {                                                                                       \
        if ((call) != ALLOTTER_CODE_##code) {                                                  \
            fprintf(stderr, "line %d: %s is not " #code ": %s\n", __LINE__, #call, allotter_error()); \
            exit(1);                                                                           \
        }                                                                                      \
    } while (0)
#define HOLDS(claim) EXPECT(OK, (claim) ? ALLOTTER_CODE_OK : ALLOTTER_CODE_INVALID)

typedef struct {
    uint64_t engine, node, app, ask, container;
} ids;

static const allotter_ask_spec ONE = {.count = 1, .tag = 7, .size = {1024, 500, 250, "2 fpga"}};

static ids start(void) {
    ids it;
    allotter_event events[2];
    size_t count;
    CHECK(allotter_start("version = 1\nresource-types = ['fpga']", &it.engine));
    CHECK(allotter_add_node(it.engine, &(allotter_node_spec){.name = "n1", .size = {1024, 1000, 1000, "2 fpga"}}, &it.node));
    CHECK(allotter_submit(it.engine, &(allotter_app_spec){0}, 0, &it.app));
    CHECK(allotter_ask(it.engine, it.app, &ONE, 0, &it.ask));
    CHECK(allotter_pass(it.engine, 0, 0, NULL));
    CHECK(allotter_events(it.engine, 0, events, 2, &count));
    allotter_event grant = events[1];
    HOLDS(count == 2 && grant.ask == it.ask && grant.node == it.node && grant.tag == 7);
    HOLDS(grant.memory_mb == 1024 && grant.milli_cpu == 500 && grant.gpu_milli == 250 && grant.gpus == 1);
    it.container = grant.container;
    return it;
}

static void expect_unknown(uint64_t engine, ids it) {
    char text[64];
    uint64_t id;
    EXPECT(UNKNOWN, allotter_release(engine, &it.container, 1, NULL));
    EXPECT(UNKNOWN, allotter_drain_node(engine, it.node));
    EXPECT(UNKNOWN, allotter_remove_node(engine, it.node));
    EXPECT(UNKNOWN, allotter_add(engine, &it.ask, 1, 0));
    EXPECT(UNKNOWN, allotter_set(engine, it.ask, 1, 0));
    EXPECT(UNKNOWN, allotter_cancel(engine, it.ask));
    EXPECT(UNKNOWN, allotter_ask(engine, it.app, &ONE, 0, &id));
    EXPECT(UNKNOWN, allotter_why_pending(engine, it.app, text, sizeof text, NULL));
    EXPECT(UNKNOWN, allotter_finish(engine, it.app));
}

static void *drive(void *engine) {
    while (allotter_pass(*(uint64_t *)engine, 0, 0, NULL) == ALLOTTER_CODE_OK) allotter_wait(*(uint64_t *)engine, 0, 1000000);
    return NULL;
}

int main(void) {
    ids a = start(), b = start();
    expect_unknown(a.engine, b);
    expect_unknown(a.engine, (ids){0});
    expect_unknown(a.engine, (ids){0, a.app, a.ask, a.container, a.node});
    expect_unknown(a.engine, (ids){0, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX});
    expect_unknown(0, a);

    uint64_t id;
    size_t count;
    char text[2];
    EXPECT(INVALID, allotter_start(NULL, NULL));
    EXPECT(INVALID, allotter_add_node(a.engine, NULL, &id));
    EXPECT(INVALID, allotter_submit(a.engine, &(allotter_app_spec){.user = "\xff"}, 0, &id));
    EXPECT(INVALID, allotter_events(a.engine, 0, NULL, 4, &count));
    EXPECT(INVALID, allotter_release(a.engine, NULL, 4, NULL));
    EXPECT(UNKNOWN, allotter_pass(a.engine, 1, 0, NULL));
    EXPECT(REFUSED, allotter_submit(a.engine, &(allotter_app_spec){.queue = "nowhere"}, 0, &id));
    EXPECT(CONFIG, allotter_reload(a.engine, "version = 1\nshrds = 2"));
    HOLDS(strstr(allotter_error(), "shrds"));
    EXPECT(TOO_SMALL, allotter_node_name(a.engine, a.node, text, sizeof text, &count));
    HOLDS(count == 3 && !strcmp(text, "n"));

    allotter_code codes[2];
    EXPECT(UNKNOWN, allotter_release(a.engine, (uint64_t[]){a.container, a.container}, 2, codes));
    HOLDS(codes[0] == ALLOTTER_CODE_OK && codes[1] == ALLOTTER_CODE_UNKNOWN);
    CHECK(allotter_finish(a.engine, a.app));
    CHECK(allotter_remove_node(a.engine, a.node));
    CHECK(allotter_pass(a.engine, 0, 0, NULL));
    expect_unknown(a.engine, a);

    pthread_t driver;
    HOLDS(!pthread_create(&driver, NULL, drive, &b.engine));
    CHECK(allotter_release(b.engine, &b.container, 1, NULL));
    CHECK(allotter_stop(b.engine));
    HOLDS(!pthread_join(driver, NULL));
    expect_unknown(b.engine, b);
    EXPECT(UNKNOWN, allotter_stop(b.engine));
    CHECK(allotter_stop(a.engine));
    return 0;
}
