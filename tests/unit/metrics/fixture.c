#include "fixture.h"

#include "../check.h"
#include "metrics/table.h"

/* The linker puts this in place of gp_device_get(), which would ask the driver. */
const gp_device *__wrap_gp_device_get(int ordinal);

const gp_device *__wrap_gp_device_get(int ordinal)
{
    static const gp_device h100 = {
        .compute_major = 9,
        .multiprocessors = 132,
        .max_threads_per_sm = 2048,
        .max_blocks_per_sm = 32,
        .registers_per_sm = 65536,
        .shared_bytes_per_sm = 233472,
        .reserved_shared_bytes = 1024,
    };

    return ordinal >= 0 ? &h100 : NULL;
}

static void add_metric(gpuprof_report *report, const char *name, double number)
{
    const gp_portable *portable = gp_portable_find(name);
    gp_value value = gp_value_of(number, GPUPROF_QUALITY_EXACT);

    REQUIRE(portable && gp_array_push(&report->metrics, gp_portable_metric(portable)) &&
            gp_array_push(&report->kernel_values, value) &&
            gp_array_push(&report->total_values, value));
}

gpuprof_report *report_with(const char *mode, const char *values)
{
    gpuprof_report *report = gp_report_new();
    gp_words words = {0};

    REQUIRE(report && gp_words_split(&words, values, " =") &&
            gp_array_push(&report->kernels, (gpuprof_kernel){.name = "work"}));
    report->capture.mode = mode;
    add_metric(report, "duration_ns", 0);
    for (size_t i = 0; i + 1 < words.count; i += 2)
        add_metric(report, words.items[i], gp_parse_double(words.items[i + 1], NULL));
    gp_words_clear(&words);
    return report;
}

gp_value *kernel_value(const gpuprof_report *report, const char *metric)
{
    return &report->kernel_values.items[gp_report_column(report, metric)];
}

gp_record *add_launch(gpuprof_report *report, uint64_t start_ns, double duration_ns,
                      uint32_t blocks)
{
    gp_record launch = {
        .start_ns = start_ns, .order = start_ns, .shape = {{blocks, 1, 1}, {256, 1, 1}, 32, 0}};
    gp_value *values = gp_array_extend(&report->launch_values, report->metrics.count);

    REQUIRE(values && gp_array_push(&report->launches, launch));
    values[GP_DURATION] = gp_value_of(duration_ns, GPUPROF_QUALITY_EXACT);
    report->kernel_values.items[GP_DURATION].value += duration_ns;
    report->total_values.items[GP_DURATION].value += duration_ns;
    report->kernels.items[0].launches++;
    report->accounting.seen++;
    report->accounting.measured++;
    return &report->launches.items[report->launches.count - 1];
}
