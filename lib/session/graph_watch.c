#include "session/graph_watch.h"

#include "base/thread.h"
#include "collect/graph_recording.h"
#include "collect/resources.h"
#include "cuda/stream_captures.h"
#include "ranges/ranges.h"
#include "session/attach.h"

typedef struct watch {
    uint64_t id;
    gp_origin_level level;
} watch;

static GP_ARRAY(watch) watches;
static bool has_subscription;
static gp_origin_level origin_level;

/*
 * Ranges are recorded only for as long as a stream capture is open, so they cost nothing otherwise.
 * Those of the thread that began it cover other threads too, such as autograd's.
 */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for these two */
static gp_range_log range_log;
static bool records_ranges;

static void record_ranges(bool wanted)
{
    if (wanted && !records_ranges) {
        range_log = (gp_range_log){0};
        gp_ranges_record(&range_log, gp_thread_id());
    } else if (!wanted && records_ranges) {
        gp_ranges_stop();
        gp_range_tree_clear(&range_log.tree);
    }
    records_ranges = wanted;
}

static void follow_stream_captures(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&lock);
    record_ranges(gp_stream_captures_are_open());
    pthread_mutex_unlock(&lock);
}

static void node_changes(void *unused, const gp_node_event *event)
{
    (void)unused;
    pthread_mutex_lock(&lock);
    record_ranges(records_ranges || event->what == GP_NODE_IS_RECORDED);
    gp_graph_recording_note(event, origin_level);
    record_ranges(gp_stream_captures_are_open());
    pthread_mutex_unlock(&lock);
}

static void context_ends(void *unused, const void *handle)
{
    (void)unused;
    gp_resources_release_leftovers_of(handle);
}

uint64_t gp_graph_watch_add(gp_origin_level level)
{
    static uint64_t last_id;

    last_id++;
    return gp_array_push(&watches, (watch){last_id, level}) ? last_id : 0;
}

void gp_graph_watch_remove(uint64_t id)
{
    for (size_t i = watches.count; i-- > 0;) {
        if (watches.items[i].id == id)
            watches.items[i] = watches.items[--watches.count];
    }
    if (!gp_graph_watch_is_wanted())
        gp_graph_watch_stop();
}

void gp_graph_watch_remove_all(void)
{
    gp_array_clear(&watches);
}

bool gp_graph_watch_is_wanted(void)
{
    return watches.count > 0;
}

static gp_origin_level fullest_level(gp_origin_level level)
{
    for (size_t i = 0; i < watches.count; i++) {
        if (level == GP_ORIGINS_OFF || watches.items[i].level == GP_ORIGINS_SHAPES)
            level = watches.items[i].level;
    }
    return level;
}

void gp_graph_watch_listen(gp_origin_level least)
{
    static const gp_listener listener = {
        .stream_capture_begins = follow_stream_captures,
        .stream_capture_ends = follow_stream_captures,
        .node_changes = node_changes,
        .context_ends = context_ends,
    };

    origin_level = fullest_level(least);
    gp_call_paths_start(origin_level);
    if (gp_graph_watch_is_wanted())
        gp_hooks_hear_modules(GP_MODULES_LAUNCHED);
    gp_hooks_listen(&listener);
}

void gp_graph_watch_hand_over(void)
{
    gp_hooks_quiet();
    record_ranges(false);
    gp_call_paths_stop();
    gp_hooks_hand_over();
}

void gp_graph_watch_start(void)
{
    gp_graph_watch_listen(GP_ORIGINS_OFF);
    has_subscription = true;
}

/* CUPTI is attached, so subscribing does not wait. */
void gp_graph_watch_resume(void)
{
    if (gp_graph_watch_is_wanted() && !has_subscription &&
        gp_attach_subscribe(&(bool){false}) == GPUPROF_OK)
        gp_graph_watch_start();
}

void gp_graph_watch_stop(void)
{
    if (!has_subscription)
        return;
    gp_graph_watch_hand_over();
    gp_attach_unsubscribe();
    has_subscription = false;
}
