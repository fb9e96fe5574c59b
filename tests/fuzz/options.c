/*
 * Each line sets an option, as "name=value", or adds to one, as "+name=value". What has been
 * accepted is then read as a start would.
 */
#include "options/options.h"
#include "fuzz.h"
#include "options/job.h"
#include "options/quantities.h"
#include "options/schedule.h"
#include "session/analyze/phases.h"

static bool is_accepted(gpuprof_status status)
{
    EXPECT(status == GPUPROF_OK || status == GPUPROF_ERROR_INVALID_ARGUMENT);
    return status == GPUPROF_OK;
}

static void expect_one_spelling(const char *name, const char *value)
{
    gp_text first = {0};
    gp_text second = {0};

    EXPECT(gp_option_normalize(name, value, &first) == GPUPROF_OK);
    EXPECT(gp_option_normalize(name, gp_text_string(&first), &second) == GPUPROF_OK);
    EXPECT(strcmp(gp_text_string(&first), gp_text_string(&second)) == 0);
    gp_text_clear(&first);
    gp_text_clear(&second);
}

static void use(const gp_settings *settings)
{
    gp_job job = gp_job_detect();
    uint64_t last_step = gp_schedule_last_step(settings);
    gp_text path = {0};

    EXPECT(last_step == GP_ENDLESS || gp_schedule_lists_step(settings, last_step));
    EXPECT(gp_job_is_among(&job, &settings->ranks) || settings->ranks.count);
    if (settings->output.count)
        gp_job_name_output(&job, settings->output.items[0], &path);
    gp_text_clear(&path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *input = fuzz_string(data, size);
    char *rest = input;
    gp_options options = {0};
    gp_settings settings;

    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, "=");
        const char *value = line ? line : "";

        if (*name == '+')
            is_accepted(gp_options_add(&options, name + 1, value));
        else if (is_accepted(gp_options_set(&options, name, value)))
            expect_one_spelling(name, value);
    }
    is_accepted(gp_phases_check_options(&options));
    if (is_accepted(gp_options_resolve(&options, &settings)))
        use(&settings);
    gp_options_clear(&options);
    free(input);
    return 0;
}
