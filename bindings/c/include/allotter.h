// Allotter's C interface. It is generated: `cargo run -p allotter-c --features header`.
//
// Any thread may make any call. Each gives ALLOTTER_CODE_OK or an error, whose text allotter_error() has.
// Engines, nodes, apps, asks and containers are integers. One that is 0, stale, of another engine or of
// another kind gives ALLOTTER_CODE_UNKNOWN. Text is UTF-8 and ends in a 0 byte; no pointer is kept after a call.
// Zero a spec and set what you need: 0 and NULL are the defaults. Times are nanoseconds on any one clock that
// does not run backwards, such as allotter_now().

#ifndef ALLOTTER_H
#define ALLOTTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A node's id, masked with this, is a small number from 0 that suits an array. It is used again once the node has gone.
#define ALLOTTER_NODE_INDEX_MASK 1048575

// What a call gives.
enum allotter_code
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  ALLOTTER_CODE_OK = 0,
  // An engine or an id is 0, stale, or of another engine or kind.
  ALLOTTER_CODE_UNKNOWN,
  // A pointer is null, text is not UTF-8, or a value makes no sense.
  ALLOTTER_CODE_INVALID,
  // The configuration is unusable.
  ALLOTTER_CODE_CONFIG,
  // The queues' rules refuse the app or the ask.
  ALLOTTER_CODE_REFUSED,
  // The shard's inbox is full. Pass, and call again.
  ALLOTTER_CODE_FULL,
  // The buffer is too small. The size that it needs has been written.
  ALLOTTER_CODE_TOO_SMALL,
  // Allotter has a fault. Stop the engine.
  ALLOTTER_CODE_PANIC,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum allotter_code allotter_code;
#else
typedef int32_t allotter_code;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What an event tells of.
enum allotter_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // An ask got a container.
  ALLOTTER_KIND_GRANTED = 1,
  // A container is gone.
  ALLOTTER_KIND_RELEASED,
  // Stop the container, and then release it. Only under `confirm-stops`.
  ALLOTTER_KIND_MUST_STOP,
  // The container will be preempted at the event's time.
  ALLOTTER_KIND_PREEMPTION_WARNING,
  // It is no longer to be.
  ALLOTTER_KIND_PREEMPTION_WITHDRAWN,
  // A gang has its whole minimum. Each member also has its own grant.
  ALLOTTER_KIND_GANG_STARTED,
  // A gang has new members in place of those that it lost.
  ALLOTTER_KIND_GANG_REPAIRED,
  // A gang was preempted, and its asks are closed.
  ALLOTTER_KIND_GANG_BROKEN,
  // An app has outlived its lifetime, and is finished.
  ALLOTTER_KIND_APP_EXPIRED,
  // The node has joined.
  ALLOTTER_KIND_NODE_ADDED,
  // The node gets no more containers.
  ALLOTTER_KIND_NODE_DRAINING,
  // The draining node is empty.
  ALLOTTER_KIND_NODE_DRAINED,
  // The node gets containers again.
  ALLOTTER_KIND_NODE_RESUMED,
  // The node is gone, and its containers are released.
  ALLOTTER_KIND_NODE_REMOVED,
  // The shard could not carry out a call on this node or container.
  ALLOTTER_KIND_REFUSED,
  // The shard grants nothing until its events are read.
  ALLOTTER_KIND_BACKLOGGED,
  // One that no call of this interface causes.
  ALLOTTER_KIND_OTHER,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum allotter_kind allotter_kind;
#else
typedef uint32_t allotter_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Why a container is gone or must stop.
enum allotter_reason
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  ALLOTTER_REASON_NONE = 0,
  ALLOTTER_REASON_REQUESTED,
  ALLOTTER_REASON_APP_FINISHED,
  ALLOTTER_REASON_PREEMPTED,
  ALLOTTER_REASON_NODE_LOST,
  ALLOTTER_REASON_GANG_BROKEN,
  ALLOTTER_REASON_OTHER,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum allotter_reason allotter_reason;
#else
typedef uint32_t allotter_reason;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// An app to submit.
typedef struct allotter_app_spec {
  const char *name;
  const char *queue;
  const char *user;
  // The user's groups, between commas.
  const char *groups;
  // The more urgent goes first in its queue. With 0 it has its queue's default.
  int32_t urgency;
} allotter_app_spec;

// An amount of each resource.
typedef struct allotter_size {
  uint64_t memory_mb;
  // Thousandths of a core.
  uint64_t milli_cpu;
  // Thousandths of a GPU: a share of one device, or whole ones.
  uint64_t gpu_milli;
  // The configuration's other types, as in "2 fpga, 1 licences".
  const char *others;
} allotter_size;

// A request for containers of one size.
typedef struct allotter_ask_spec {
  struct allotter_size size;
  uint32_t count;
  // The more urgent of an app's asks goes first.
  int32_t urgency;
  // It comes back in the events of the ask's containers.
  uint64_t tag;
  const char *label;
  // Those that it accepts, between commas.
  const char *gpu_models;
  // A node that it prefers.
  uint64_t prefer_node;
  // The most of its containers on one node, and in one rack.
  uint32_t max_per_node;
  uint32_t max_per_rack;
  // The longest that a container is expected to run, for backfill.
  uint64_t estimate_ms;
  // In a gang: how many of `count` it can start without.
  uint32_t elastic;
} allotter_ask_spec;

// A node to add.
typedef struct allotter_node_spec {
  struct allotter_size size;
  // Reasons and metrics show it. No two nodes may have one name.
  const char *name;
  const char *rack;
  const char *label;
  const char *gpu_model;
  // Whether it gets no container until it is resumed.
  bool is_drained;
} allotter_node_spec;

// What a pass did, and what to do next.
typedef struct allotter_pass_result {
  size_t granted;
  // Whether to read the events and pass again. If not, `allotter_wait`.
  bool has_work;
  // When to pass again even if nothing happens, or UINT64_MAX.
  uint64_t deadline;
} allotter_pass_result;

// Something that a shard did. A field that its kind does not have is 0.
typedef struct allotter_event {
  allotter_kind kind;
  allotter_reason reason;
  uint64_t container;
  uint64_t app;
  uint64_t ask;
  uint64_t node;
  // The ask's.
  uint64_t tag;
  // A bit for each of the node's GPUs that the container holds, whole or in part.
  uint64_t gpus;
  uint64_t memory_mb;
  uint64_t milli_cpu;
  uint64_t gpu_milli;
  // When the container will be preempted.
  uint64_t time;
  // How many members the gang has got.
  uint32_t members;
  // Whether the container belongs to a gang's minimum.
  bool is_essential;
} allotter_event;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Puts an app in its queue.
allotter_code allotter_submit(uint64_t engine,
                              const struct allotter_app_spec *spec,
                              uint64_t now,
                              uint64_t *app);

// Ends an app: its asks close, and its containers are released.
allotter_code allotter_finish(uint64_t engine, uint64_t app);

// Opens an ask. It stays open at a count of 0, until it is cancelled or its app ends.
allotter_code allotter_ask(uint64_t engine,
                           uint64_t app,
                           const struct allotter_ask_spec *spec,
                           uint64_t now,
                           uint64_t *ask);

// Opens a gang of `count` kinds of member, and writes an ask for each kind. Its minimum is granted in one step or
// not at all. `within` is "node" or "rack" if all members must share one, or else NULL.
allotter_code allotter_ask_gang(uint64_t engine,
                                uint64_t app,
                                const struct allotter_ask_spec *members,
                                size_t count,
                                const char *within,
                                uint64_t now,
                                uint64_t *asks);

// Asks for one more container from each of `count` asks, which may repeat. It goes on after an error, and gives the last.
allotter_code allotter_add(uint64_t engine,
                           const uint64_t *asks,
                           size_t count,
                           uint64_t now);

// Sets how many containers the ask still wants.
allotter_code allotter_set(uint64_t engine, uint64_t ask, uint32_t count, uint64_t now);

// Closes an ask, or all of its gang's. Its containers run on.
allotter_code allotter_cancel(uint64_t engine, uint64_t ask);

// Why the app waits: a kind, a colon and a sentence, as in "no_room: no node has room: the closest, ...".
allotter_code allotter_why_pending(uint64_t engine,
                                   uint64_t app,
                                   char *buffer,
                                   size_t capacity,
                                   size_t *needed);

// As `allotter_why_pending`, for one ask.
allotter_code allotter_why_ask_pending(uint64_t engine,
                                       uint64_t ask,
                                       char *buffer,
                                       size_t capacity,
                                       size_t *needed);

// The text of this thread's last error. It lasts until the thread's next error.
const char *allotter_error(void);

// Starts an engine. `config` is Allotter's TOML or one of YARN's queue files, or NULL for one queue, `default`.
// It starts no thread: call `allotter_pass`.
allotter_code allotter_start(const char *config,
                             uint64_t *engine);

// Frees the engine, once the calls on it that are under way have returned.
allotter_code allotter_stop(uint64_t engine);

// Replaces the configuration, whole or not at all.
allotter_code allotter_reload(uint64_t engine, const char *config);

// The settings of the configuration that take no effect, a line for each.
//
// Each call that gives text writes as much as fits in `buffer`. To `needed`, unless that is NULL, it writes
// the capacity for all of it.
allotter_code allotter_warnings(uint64_t engine,
                                char *buffer,
                                size_t capacity,
                                size_t *needed);

// Every figure, in Prometheus's text format.
allotter_code allotter_metrics(uint64_t engine, char *buffer, size_t capacity, size_t *needed);

// The time since the engine started.
allotter_code allotter_now(uint64_t engine, uint64_t *now);

// How many shards it has. Each must be passed.
allotter_code allotter_shards(uint64_t engine, size_t *count);

// While it is paused, a pass carries out calls and grants nothing.
allotter_code allotter_set_paused(uint64_t engine, bool is_paused);

// Adds a node. Like the next three calls, it takes effect in its shard's next pass, and has an event.
allotter_code allotter_add_node(uint64_t engine,
                                const struct allotter_node_spec *spec,
                                uint64_t *node);

// Gives the node no more containers.
allotter_code allotter_drain_node(uint64_t engine, uint64_t node);

// Ends a drain.
allotter_code allotter_resume_node(uint64_t engine, uint64_t node);

// Removes a node that is drained or lost, and releases its containers.
allotter_code allotter_remove_node(uint64_t engine, uint64_t node);

// A node's name, which outlasts it for a while, so that its last events can show it. It is empty if it has none.
allotter_code allotter_node_name(uint64_t engine,
                                 uint64_t node,
                                 char *buffer,
                                 size_t capacity,
                                 size_t *needed);

// Has a shard take what has changed, and grant what it can at `now`. `result` may be NULL.
allotter_code allotter_pass(uint64_t engine,
                            size_t shard,
                            uint64_t now,
                            struct allotter_pass_result *result);

// Takes up to `capacity` of a shard's events, oldest first, and writes how many. The others stay for the next call.
allotter_code allotter_events(uint64_t engine,
                              size_t shard,
                              struct allotter_event *events,
                              size_t capacity,
                              size_t *count);

// Releases `count` containers, or confirms that they have stopped. It goes on after an error, and gives the last.
// `codes` gets the result of each, unless it is NULL.
allotter_code allotter_release(uint64_t engine,
                               const uint64_t *containers,
                               size_t count,
                               allotter_code *codes);

// Releases a container that has failed, in its shard's next pass. Its gang, if it has one, gets another.
allotter_code allotter_release_failed(uint64_t engine,
                                      uint64_t container);

// Blocks until the shard has work, or for `timeout` nanoseconds. Pass afterwards. It returns after a second at
// the latest, since the waits in the metrics count up to the last pass.
allotter_code allotter_wait(uint64_t engine,
                            size_t shard,
                            uint64_t timeout);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* ALLOTTER_H */
