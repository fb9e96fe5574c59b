/* A recorder that a test feeds by hand, on a machine whose every device is an H100. */
#ifndef TESTS_RECORD_RECORDING_H
#define TESTS_RECORD_RECORDING_H

#include "../check.h"
#include "record/build_report.h"
#include "record/recorder.h"

#define ALL_ROWS ((gp_row_limit){.most = UINT64_MAX})

typedef struct recording {
    gp_criteria criteria;
    gp_columns *columns;
    gp_plan *plan;
    gp_recorder *recorder;
    gp_range_log *ranges;
    uint64_t start_ns;
    uint64_t cut_ns; /* when the next cut is, from the start; at first a minute */
    uint64_t launches;
    gp_slice past;
    gp_report_spec spec;
} recording;

/* `criteria` may be NULL. The recording began a minute ago, so that a test may fill that time. */
recording *recording_new(gp_row_limit limit, const gp_criteria *criteria);

/* A launch of 1000 blocks outside all ranges, issued after the one before. Times are from the
 * start. */
gp_entry recording_kernel(recording *self, const char *name, uint64_t start_ns,
                          uint64_t duration_ns);
void recording_add(recording *self, gp_entry launch);
void recording_memset(recording *self, uint64_t start_ns, uint64_t duration_ns);
void recording_call(recording *self, gp_idle_kind kind, uint64_t start_ns, uint64_t duration_ns);
void recording_pause(recording *self, uint64_t start_ns, uint64_t duration_ns);

/* Of a path such as "step/optimizer". */
uint32_t recording_origin(recording *self, const char *path);

/* Cuts a slice, and gives the report of that alone. */
gpuprof_report *recording_cut(recording *self);

/* Gives the report of all slices, and frees the recording. */
gpuprof_report *recording_end(recording *self);

#endif
