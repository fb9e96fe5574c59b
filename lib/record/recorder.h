/*
 * Takes what the collectors find, applies the filters, and cuts the result into slices of time.
 * Any thread may call it. It has a lock of its own, under which it calls neither CUPTI nor back.
 *
 * Every launch must end in exactly one of reject, measure, defer, lose, lose_unknown and fail.
 */
#ifndef GP_RECORD_RECORDER_H
#define GP_RECORD_RECORDER_H

#include "cuda/hooks.h"
#include "record/slice.h"
#include "select/selector.h"

typedef struct gp_recorder gp_recorder;

/* What it points to must outlive the recorder. */
typedef struct gp_recorder_spec {
    const gp_criteria *criteria;
    const gp_columns *columns;
    const gp_plan *plain_plan; /* without counters */
    gp_row_limit limit;
} gp_recorder_spec;

gpuprof_status gp_recorder_new(const gp_recorder_spec *spec, gp_recorder **recorder);
void gp_recorder_free(gp_recorder *recorder);

/*
 * Begins the first slice. With `may_be_busy` the devices may still have work from before, which no
 * record will show: the wall time then begins when that work is seen to have ended.
 */
void gp_recorder_start(gp_recorder *recorder, uint64_t start_ns, bool may_be_busy);

/* Before any launch was heard, a thread has waited for the GPU until then. */
void gp_recorder_note_earlier_work(gp_recorder *recorder, uint64_t end_ns);

/* The capture was suspended for that time, which is no part of the wall time. */
void gp_recorder_leave_out(gp_recorder *recorder, uint64_t from_ns, uint64_t until_ns);

/* For gp_ranges_record(). */
gp_range_log *gp_recorder_range_log(gp_recorder *recorder);

/*
 * Ends the current slice, which the caller then owns, and begins the next. False when there was no
 * memory for the legend: the slice can then be merged with a later one, but gives no report.
 * One thread at a time may cut.
 */
bool gp_recorder_cut(gp_recorder *recorder, uint64_t end_ns, gp_slice *slice);

/* The calls of ranges during a slice. False when out of memory. */
bool gp_recorder_copy_spans(gp_recorder *recorder, const gp_slice *slice, gp_spans *spans);

/* For an entry's record. The first is NULL when out of memory. `range` and `path` may be NULL. */
const gp_symbol *gp_recorder_symbol(gp_recorder *recorder, const char *mangled_name);
uint32_t gp_recorder_origin(gp_recorder *recorder, const gp_range_node *range,
                            const gp_call_path *path);

/* The range of an origin, or NULL. */
const gp_range_node *gp_recorder_range_of(gp_recorder *recorder, uint32_t origin);

/* A hint that about so many launches follow at once. Their room is then made in one step. */
void gp_recorder_reserve(gp_recorder *recorder, size_t launches);

/*
 * Runs the filters, and uses up skips and limits. Undo gives those back for a launch that failed.
 */
gp_decision gp_recorder_decide(gp_recorder *recorder, const gp_entry *launch);
void gp_recorder_undo(gp_recorder *recorder, const gp_entry *launch, gp_decision decision);

/* Whether launch_count is used up. */
bool gp_recorder_is_past_window(gp_recorder *recorder);

void gp_recorder_reject(gp_recorder *recorder, const gp_entry *launch, gp_decision decision);

/* A NULL `plan` is the one without counters. The reading's shape and device are filled in here. */
void gp_recorder_measure(gp_recorder *recorder, const gp_entry *launch, const gp_plan *plan,
                         gp_reading reading);

/*
 * The same for a launch that has only its duration so far. Each report gives it the counters of
 * `group`, which is not 0, among its device's rates: see record/deferred.h.
 */
void gp_recorder_defer(gp_recorder *recorder, const gp_entry *launch, uint32_t group,
                       gp_reading reading);

/* The launch gets a row with missing values. */
void gp_recorder_lose(gp_recorder *recorder, const gp_entry *launch, gp_loss loss);

/* For launches of which nothing is known. Every total is then incomplete. */
void gp_recorder_lose_unknown(gp_recorder *recorder, uint64_t count, gp_loss loss);

void gp_recorder_fail(gp_recorder *recorder, const gp_failure *failure);

/* Whether the filters accept a copy or a memset. */
bool gp_recorder_accepts(gp_recorder *recorder, const gp_record *transfer);

/* Keeps it if they do. One that is not timed counts as a dropped record. */
void gp_recorder_add_transfer(gp_recorder *recorder, const gp_record *transfer);

/* For work that still runs at the stop. Its times are estimates, and only keep the device busy. */
void gp_recorder_add_unfinished(gp_recorder *recorder, const gp_record *work);

/* A host call, or without a name a time in which a thread was seen at the origin. */
void gp_recorder_add_host_time(gp_recorder *recorder, const gp_record *time);

/* The profiler has held up a thread of the program for that time. */
void gp_recorder_add_pause(gp_recorder *recorder, uint64_t start_ns, uint64_t end_ns);

/* Just before it began or resumed, the profiler had the host wait that long for queued work. */
void gp_recorder_add_lost_lead(gp_recorder *recorder, uint64_t lead_ns);

void gp_recorder_tally(gp_recorder *recorder, gp_tally tally, uint64_t count);

/* These two make every total incomplete. `symbol` is a mangled name, or NULL. */
void gp_recorder_note_unseen(gp_recorder *recorder, gp_unseen kind, uint64_t count,
                             const char *symbol);
void gp_recorder_note_missing_work(gp_recorder *recorder);

/* Keeps the first error of the capture, for the findings. Its `attempt` is none until then. */
void gp_recorder_note_error(gp_recorder *recorder, const gp_cuda_error *error);
gp_cuda_error gp_recorder_first_error(gp_recorder *recorder);

/*
 * For passes that are spread over the program's steps: begins the next step with fresh skips and
 * limits. The report is of the first step, so later rejections and failures are not counted.
 */
void gp_recorder_rewind(gp_recorder *recorder);
bool gp_recorder_first_step_done(const gp_recorder *recorder);

#endif
