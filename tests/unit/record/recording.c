#include "recording.h"

#include "analysis/judge.h"
#include "base/clock.h"

/* The linker puts this in place of gp_device_get(), which would ask the driver. */
const gp_device *__wrap_gp_device_get(int ordinal);

const gp_device *__wrap_gp_device_get(int ordinal)
{
    static const gp_device h100 = {.compute_major = 9, .multiprocessors = 132};

    return ordinal >= 0 ? &h100 : NULL;
}

recording *recording_new(gp_row_limit limit, const gp_criteria *criteria)
{
    recording *self = calloc(1, sizeof *self);
    gp_cuda_error error;

    REQUIRE(self &&
            gp_columns_new(&(gp_words){0}, GP_NO_COUNTERS, &self->columns, &error) == GPUPROF_OK &&
            gp_plan_new(self->columns, NULL, &self->plan, &error) == GPUPROF_OK);
    if (criteria)
        self->criteria = *criteria;
    REQUIRE(gp_recorder_new(&(gp_recorder_spec){&self->criteria, self->columns, self->plan, limit},
                            &self->recorder) == GPUPROF_OK);
    self->start_ns = gp_clock_now() - 60 * GP_SECOND;
    self->cut_ns = 60 * GP_SECOND;
    self->spec.is_traced = true;
    self->ranges = gp_recorder_range_log(self->recorder);
    gp_recorder_start(self->recorder, self->start_ns, false);
    self->past = gp_slice_empty(self->columns, limit, self->start_ns);
    return self;
}

gp_entry recording_kernel(recording *self, const char *name, uint64_t start_ns,
                          uint64_t duration_ns)
{
    return (gp_entry){{.start_ns = self->start_ns + start_ns,
                       .duration_ns = duration_ns,
                       .order = self->launches++,
                       .is_timed = true,
                       .symbol = gp_recorder_symbol(self->recorder, name)},
                      .shape = {{1000, 1, 1}, {256, 1, 1}, -1, -1, 0}};
}

void recording_add(recording *self, gp_entry launch)
{
    gp_decision decision = gp_recorder_decide(self->recorder, &launch);
    gp_reading reading = {.duration_ns = (double)launch.record.duration_ns};

    if (decision == GP_SELECTED)
        gp_recorder_measure(self->recorder, &launch, NULL, reading);
    else
        gp_recorder_reject(self->recorder, &launch, decision);
}

void recording_memset(recording *self, uint64_t start_ns, uint64_t duration_ns)
{
    gp_recorder_add_transfer(
        self->recorder, &(gp_record){self->start_ns + start_ns, duration_ns, self->launches++,
                                     .kind = GP_RECORD_TRANSFER, .is_timed = true, .bytes = 100});
}

void recording_call(recording *self, gp_idle_kind kind, uint64_t start_ns, uint64_t duration_ns)
{
    gp_recorder_add_host_time(
        self->recorder,
        &(gp_record){self->start_ns + start_ns, duration_ns, start_ns, .kind = GP_RECORD_HOST_CALL,
                     .name = kind == GP_IDLE_HOST ? NULL : "cuSomething", .call_kind = kind});
}

void recording_pause(recording *self, uint64_t start_ns, uint64_t duration_ns)
{
    gp_recorder_add_pause(self->recorder, self->start_ns + start_ns,
                          self->start_ns + start_ns + duration_ns);
}

uint32_t recording_origin(recording *self, const char *path)
{
    gp_range_node *node = NULL;
    gp_words names = {0};

    REQUIRE(gp_words_split(&names, path, "/"));
    for (size_t i = 0; i < names.count; i++)
        REQUIRE((node = gp_range_tree_child(&self->ranges->tree, node,
                                            &(gp_range_label){.name = names.items[i]})));
    gp_words_clear(&names);
    return gp_recorder_origin(self->recorder, node, NULL);
}

static gpuprof_report *report_on(const recording *self, const gp_slice *slice)
{
    gpuprof_report *report = gp_report_new();

    REQUIRE(report && gp_build_report(slice, &self->spec, &(gp_spans){0}, report) &&
            gp_report_judge(report));
    return report;
}

gpuprof_report *recording_cut(recording *self)
{
    gp_slice slice;

    REQUIRE(gp_recorder_cut(self->recorder, self->start_ns + self->cut_ns, &slice));
    gpuprof_report *report = report_on(self, &slice);
    gp_slice_merge(&self->past, &slice);
    gp_slice_clear(&slice);
    return report;
}

gpuprof_report *recording_end(recording *self)
{
    gp_report_free(recording_cut(self));
    gpuprof_report *report = report_on(self, &self->past);
    gp_slice_clear(&self->past);
    gp_recorder_free(self->recorder);
    gp_plan_free(self->plan);
    gp_columns_free(self->columns);
    free(self);
    return report;
}
