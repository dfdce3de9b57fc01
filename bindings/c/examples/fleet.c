// Two GPU nodes, a training gang that takes both, and a notebook that waits until the gang is done.
#include "check.h"

static const char CONFIG[] = "version = 1\n"
                             "[[queue]]\n"
                             "path = 'ml'\n";

// Passes until the shard has no work, and keeps the containers that it grants.
static size_t schedule(uint64_t engine, uint64_t *granted) {
    allotter_pass_result pass;
    allotter_event events[64];
    size_t count, total = 0;
    uint64_t now;
    do {
        CHECK(allotter_now(engine, &now));
        CHECK(allotter_pass(engine, 0, now, &pass));
        CHECK(allotter_events(engine, 0, events, 64, &count));
        for (allotter_event *event = events; event < events + count; event++) {
            if (event->kind != ALLOTTER_KIND_GRANTED) continue;
            char node[64];
            CHECK(allotter_node_name(engine, event->node, node, sizeof node, NULL));
            printf("granted %g GPUs on %s\n", (double)event->gpu_milli / 1000, node);
            granted[total++] = event->container;
        }
    } while (pass.has_work || count > 0);
    return total;
}

int main(void) {
    uint64_t engine, node, training, notebook, ask, granted[8];
    CHECK(allotter_start(CONFIG, &engine));
    const char *names[] = {"gpu-1", "gpu-2"};
    for (int i = 0; i < 2; i++) {
        allotter_node_spec spec = {.name = names[i], .rack = "a", .size = {262144, 64000, 8000, NULL}};
        CHECK(allotter_add_node(engine, &spec, &node));
    }

    CHECK(allotter_submit(engine, &(allotter_app_spec){.name = "training", .queue = "ml"}, 0, &training));
    allotter_ask_spec workers = {.count = 2, .size = {131072, 32000, 8000, NULL}};
    CHECK(allotter_ask_gang(engine, training, &workers, 1, "rack", 0, &ask));
    size_t members = schedule(engine, granted);

    CHECK(allotter_submit(engine, &(allotter_app_spec){.name = "notebook", .queue = "ml"}, 0, &notebook));
    CHECK(allotter_ask(engine, notebook, &(allotter_ask_spec){.count = 1, .size = {8192, 2000, 500, NULL}}, 0, &ask));
    schedule(engine, granted + members);
    char reason[256];
    CHECK(allotter_why_pending(engine, notebook, reason, sizeof reason, NULL));
    printf("the notebook waits: %s\n", reason);

    CHECK(allotter_release(engine, granted, members, NULL));
    schedule(engine, granted);

    size_t needed;
    allotter_metrics(engine, NULL, 0, &needed);
    char *metrics = malloc(needed);
    CHECK(allotter_metrics(engine, metrics, needed, NULL));
    printf("%zu bytes of metrics\n", needed - 1);
    free(metrics);
    CHECK(allotter_stop(engine));
    return 0;
}
