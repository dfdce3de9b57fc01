// `churn` through the C interface, as `bindings/measure` runs it: one shard, 10,000 nodes, and 10,000 apps that each keep
// 64 containers asked for. A step releases a node's 8 oldest, passes, and asks again for what was granted.
//
// Usage: churn CONFIG NODES SECONDS. It prints the grants of the first sweep, and then the grants a second.
#include "check.h"

enum { SLOTS = 128, EVENTS = 2048 };

// A node's containers, oldest first.
typedef struct {
    unsigned head, tail;
    uint64_t ids[SLOTS];
} ring;

static uint64_t engine;
static ring *running;

static uint64_t now(void) {
    uint64_t time;
    CHECK(allotter_now(engine, &time));
    return time;
}

static size_t pass(void) {
    static allotter_event events[EVENTS];
    static uint64_t asks[EVENTS];
    size_t count, granted = 0;
    uint64_t time = now();
    CHECK(allotter_pass(engine, 0, time, NULL));
    do {
        size_t new = 0;
        CHECK(allotter_events(engine, 0, events, EVENTS, &count));
        for (size_t i = 0; i < count; i++) {
            if (events[i].kind != ALLOTTER_KIND_GRANTED) continue;
            ring *node = &running[ALLOTTER_NODE_INDEX_MASK & events[i].node];
            node->ids[node->tail++ % SLOTS] = events[i].container;
            asks[new++] = events[i].ask;
        }
        CHECK(allotter_add(engine, asks, new, time));
        granted += new;
    } while (count == EVENTS);
    return granted;
}

static size_t sweep(size_t nodes) {
    size_t granted = 0;
    for (ring *node = running; node < running + nodes; node++) {
        uint64_t oldest[8];
        size_t count = 0;
        while (count < 8 && node->head != node->tail) oldest[count++] = node->ids[node->head++ % SLOTS];
        CHECK(allotter_release(engine, oldest, count, NULL));
        granted += pass();
    }
    return granted;
}

int main(int argc, char **argv) {
    static const uint64_t sizes[4][2] = {{1024, 1000}, {2048, 4000}, {4096, 2000}, {8192, 2000}};
    static char config[1 << 20];
    FILE *file = argc == 4 ? fopen(argv[1], "r") : NULL;
    if (!file || !fread(config, 1, sizeof config - 1, file)) return fputs("usage: churn CONFIG NODES SECONDS\n", stderr), 2;
    fclose(file);
    size_t nodes = strtoul(argv[2], NULL, 10);
    running = calloc(nodes, sizeof *running);
    CHECK(allotter_start(config, &engine));

    char name[64];
    uint64_t id;
    for (size_t node = 0; node < nodes; node++) {
        snprintf(name, sizeof name, "rack%zu", node / 40);
        CHECK(allotter_add_node(engine, &(allotter_node_spec){.rack = name, .size = {131072, 128000, 0, NULL}}, &id));
    }
    for (size_t app = 0; app < nodes; app++) {
        size_t leaf = app * 1000 / nodes;
        snprintf(name, sizeof name, "q%zu.q%zu.q%zu", leaf / 100, leaf / 10 % 10, leaf % 10);
        CHECK(allotter_submit(engine, &(allotter_app_spec){.queue = name}, now(), &id));
        allotter_ask_spec spec = {.count = 64, .size = {sizes[app % 4][0], sizes[app % 4][1], 0, NULL}};
        CHECK(allotter_ask(engine, id, &spec, now(), &id));
    }
    while (pass() > 0) {}

    size_t first = sweep(nodes), granted = 0;
    uint64_t start = now();
    while ((double)(now() - start) < strtod(argv[3], NULL) * 1e9) granted += sweep(nodes);
    printf("%zu %.0f\n", first, (double)granted * 1e9 / (double)(now() - start));
    free(running);
    CHECK(allotter_stop(engine));
    return 0;
}
