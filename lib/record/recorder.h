/* The books of one capture: where every launch went, and the totals of those that were measured. */
#ifndef GP_RECORD_RECORDER_H
#define GP_RECORD_RECORDER_H

#include <pthread.h>
#include <stdatomic.h>

#include "cuda/hooks.h"
#include "metrics/engine.h"
#include "model/observed.h"
#include "options/options.h"
#include "ranges/ranges.h"
#include "select/selector.h"

/* A launch, or a copy or memset, before it has values. */
typedef struct gp_entry {
    gp_symbol *symbol;
    const gp_range_node *range;
    uint64_t start_ns; /* on gp_clock_now()'s clock */
    uint64_t order;
    gp_shape shape;
    uint32_t stream;
    uint32_t graph;
    int device;
} gp_entry;

typedef struct gp_kernel_account {
    const gp_symbol *symbol;
    int device;
    uint64_t launches;
} gp_kernel_account;

/* A total for each column, row by row. */
typedef GP_ARRAY(gp_total) gp_totals;
typedef GP_ARRAY(uint64_t) gp_counts;

/* Hold `lock` for every function that takes a ledger, but the first two, while others can. */
typedef struct gp_recorder {
    pthread_mutex_t lock;
    const gp_settings *settings;
    const gp_plan *plain_plan; /* without counters */
    gp_selector *selector;
    gp_symbols symbols;
    struct {
        const char *name;
        gp_symbol *symbol;
    } recent[256];
    gp_range_log ranges;
    gp_observed observed;
    atomic_bool first_step_done; /* the first step is over, and decisions are no longer counted */
    bool lost_unknown;           /* a launch is lost whose kernel and range are not known */

    /* It has metrics, accounting, launches and transfers, which name kernels and ranges by id. */
    gpuprof_report *report;
    gp_term *terms;
    GP_ARRAY(gp_kernel_account) kernels;
    gp_map kernel_ids;
    gp_totals kernel_totals;
    gp_totals range_totals; /* of launches directly inside */
    gp_counts range_seen;
    gp_counts range_selected;
} gp_recorder;

/* The arguments must outlive it. gp_recorder_clear() must follow, after a failure too. */
gpuprof_status gp_recorder_init(gp_recorder *recorder, const gp_settings *settings,
                                const gp_columns *columns, const gp_plan *plain_plan);
void gp_recorder_clear(gp_recorder *recorder);

/* NULL when out of memory. */
gp_symbol *gp_recorder_symbol(gp_recorder *recorder, const char *mangled_name);

/* Each launch that is selected must then be recorded, lost or undone. */
gp_decision gp_recorder_decide(gp_recorder *recorder, const gp_entry *entry);
void gp_recorder_undo(gp_recorder *recorder, const gp_entry *entry, gp_decision decision);

/* Fills in the reading's shape and device. */
void gp_recorder_record(gp_recorder *recorder, const gp_entry *entry, const gp_plan *plan,
                        gp_reading reading);

/* The launch gets a row with missing values. */
void gp_recorder_lose(gp_recorder *recorder, const gp_entry *entry, gp_loss loss);

/* For launches of which nothing is known. Every total is then incomplete. */
void gp_recorder_lose_unknown(gp_recorder *recorder, uint64_t count, gp_loss loss);

/* Every total is then incomplete too. `symbol` is a mangled name, or NULL. */
void gp_recorder_note_unseen(gp_recorder *recorder, gp_unseen kind, uint64_t count,
                             const char *symbol);

/* Whether the filters accept a copy or a memset. */
bool gp_recorder_accepts(gp_recorder *recorder, const gp_entry *transfer);

/* Keeps it if they do. The entry gives its place and start. */
void gp_recorder_transfer(gp_recorder *recorder, const gp_entry *entry, gp_record transfer);

void gp_recorder_fail(gp_recorder *recorder, const gp_failure *failure);

/* These two take the lock themselves. The first begins another step with fresh skips and limits. */
void gp_recorder_rewind(gp_recorder *recorder);

/* Keeps the first error for the findings. */
void gp_recorder_note_fault(gp_recorder *recorder, const gp_cuda_error *error);

#endif
