/* The reader: what it restores, the spellings that it takes, and what it says of other files. */
#include "format/load.h"
#include "../check.h"
#include "../random.h"
#include "analysis/advice/advice.h"
#include "base/text.h"
#include "base/utf8.h"
#include "model/launch_totals.h"
#include "sample.h"

static char *saved;

/* Clears `text`. */
static void check_loads_as(gp_text *text, const char *expected)
{
    gpuprof_report *report = NULL;

    if (gp_report_parse(text->items, text->count, &report) == GPUPROF_OK) {
        char *again = sample_format(report, GPUPROF_FORMAT_JSON);
        check_at(strcmp(again, expected) == 0, __FILE__, __LINE__, expected, again);
        free(again);
    } else {
        check_at(false, __FILE__, __LINE__, "it loads", gp_error_message());
    }
    gp_report_free(report);
    gp_text_clear(text);
}

static void check_refused(const char *bytes, size_t length, const char *message)
{
    /* A copy of the exact size lets a sanitizer see any read past its end. */
    char *copy = memcpy(malloc(length + !length), bytes, length);
    gpuprof_report *report = NULL;

    CHECK(gp_report_parse(copy, length, &report) == GPUPROF_ERROR_BAD_REPORT && !report);
    CHECK_CONTAINS(gp_error_message(), message);
    free(copy);
}

static gp_text replaced(const char *old, const char *new)
{
    const char *rest = saved;
    gp_text text = {0};

    REQUIRE(strstr(rest, old));
    for (const char *next; (next = strstr(rest, old)); rest = next + strlen(old))
        gp_text_printf(&text, "%.*s%s", (int)(next - rest), rest, new);
    gp_text_add(&text, rest);
    return text;
}

static bool same_value(gp_value a, gp_value b)
{
    return (a.value == b.value || (isnan(a.value) && isnan(b.value))) && a.quality == b.quality &&
           a.reason == b.reason && a.incomplete == b.incomplete &&
           (a.spread == b.spread || (isnan(a.spread) && isnan(b.spread)));
}

static void test_restores_the_rows(const gpuprof_report *original)
{
    gpuprof_report *report;

    REQUIRE(gp_report_parse(saved, strlen(saved), &report) == GPUPROF_OK);
    CHECK(report->capture.start_unix_ns == original->capture.start_unix_ns);
    CHECK(report->capture.rank == -1 && report->ranges.items[0].parent == -1);
    REQUIRE(report->launches.count == 4 && report->spans.count == 2);
    for (size_t i = 0; i < 4; i++) {
        const gp_record *launch = &original->launches.items[i];
        CHECK(memcmp(report->launches.items[i].shape, launch->shape, sizeof(gp_shape)) == 0);
        CHECK(report->launches.items[i].start_ns == launch->start_ns);
    }
    CHECK(gp_origins_get(&report->origins, report->launches.items[3].origin)->range == GP_NO_RANGE);
    CHECK(memcmp(report->spans.items, original->spans.items, 2 * sizeof(gp_span)) == 0);

    const gp_record *copy = report->transfers.items;
    CHECK(copy->start_ns == 10 && copy->duration_ns == 900 && copy->stream == 8);
    CHECK(copy->bytes == 1 << 20 && copy->transfer_kind == GP_TRANSFER_HOST_TO_DEVICE);
    CHECK(gp_origins_get(&report->origins, copy->origin)->range == 0);
    for (size_t i = 0; i < original->kernel_values.count; i++)
        CHECK(same_value(report->kernel_values.items[i], original->kernel_values.items[i]));
    for (size_t i = 0; i < original->launch_values.count; i++)
        CHECK(same_value(report->launch_values.items[i], original->launch_values.items[i]));
    CHECK(report->verdicts.items[1].faults == original->verdicts.items[1].faults);
    CHECK(report->tracks.items[0].points.items[0].value == 1.5e12);
    CHECK(isnan(report->tracks.items[0].points.items[1].value));
    gp_report_free(report);
}

static void test_restores_origins_and_idle_time(void)
{
    gpuprof_report *report;

    REQUIRE(gp_report_parse(saved, strlen(saved), &report) == GPUPROF_OK);
    REQUIRE(report->calls.count == 1 && report->idle.count == 2 && report->frames.count == 2);
    CHECK(report->transfers.count == 1); /* the events for viewers have added no rows */

    const gp_record *launches = report->launches.items;
    const gpuprof_origin *path = gp_report_call_path(report, launches[0].origin);
    REQUIRE(path);
    CHECK_STRING(path->file, "/src/train.py");
    CHECK(path->line == 16 && path->stack == 1 && report->frames.items[1].caller == 0);
    CHECK(launches[0].issue_ns == 601 && launches[0].thread == 4242);
    CHECK(launches[3].issue_ns == GP_NO_TIME && !gp_report_call_path(report, launches[3].origin));
    CHECK(report->launch_totals.items[0].origin == launches[0].origin);
    CHECK(report->capture.wall_ns == 10000000 && report->device_times.items[0].busy_ns == 4000000);
    CHECK(report->idle.items[0].origin == 0 && report->idle.items[1].origin == -1);
    CHECK(report->calls.items[0].call_kind == GP_IDLE_SYNC);
    CHECK(report->calls.items[0].start_ns == 7200 && report->transfers.items[0].pageable == 1);
    gp_report_free(report);
}

static void test_other_spellings(void)
{
    static const char *const changes[][2] = {
        {"\n", "\r\n"},
        {"\n", ""},
        {",\"", " ,\n\t\""},
        {"{\n  \"gpuprof\"", "\xef\xbb\xbf {\"gpuprof\""},
        {"\"format\"", "\"new\": [{\"format\": [2, -1.5e+3, true, null, \"}\"]}], \"format\""},
        {"\"metrics\":{", "\"later\":{},\"metrics\":{\"other\":[],"},
        {"\"traceEvents\": [", "\"traceEvents\": [{\"cat\":\"python\",\"args\":{\"grid\":0}},{},"},
        {"\"ts\":1.001", "\"ts\":1.0009999999999999"},
        {"\"ts\":0.000", "\"ts\":0"},
        {"\"bytes\":1048576", "\"bytes\":1.048576E6"},
        {"gather", "g\\u0061ther"},
        {"step/", "step\\/"},
    };

    for (size_t i = 0; i < GP_COUNT_OF(changes); i++) {
        gp_text text = replaced(changes[i][0], changes[i][1]);
        check_loads_as(&text, saved);
    }

    const char *summary = strstr(saved, "\"gpuprof\"");
    const char *events = strstr(saved, "\"traceEvents\"");
    gp_text swapped = {0};
    gp_text_printf(&swapped, "{%.*s,%.*s\"last\":0}", (int)(strrchr(events, '}') - events), events,
                   (int)(events - summary), summary);
    check_loads_as(&swapped, saved);
}

static void add_unit(gp_text *text, uint32_t unit, bool big_endian)
{
    char bytes[] = {(char)(unit >> 8), (char)unit, (char)(unit >> 8)};

    gp_text_add_bytes(text, bytes + !big_endian, 2);
}

static void test_wide_characters(void)
{
    gp_text expected = replaced("gather", "é\xf0\x9f\x98\x80\xef\xbf\xbdz");
    gp_text text = replaced("gather", "\\u00E9\\ud83d\\ude00\\ud83d\\u007a");

    check_loads_as(&text, expected.items);
    for (int big_endian = 0; big_endian < 2; big_endian++) {
        add_unit(&text, 0xfeff, big_endian);
        for (const char *at = expected.items; *at;) {
            uint32_t character = gp_utf8_next(&at);
            if (character > 0xffff)
                add_unit(&text, 0xd83d, big_endian);
            add_unit(&text, character > 0xffff ? 0xde00 : character, big_endian);
        }
        check_loads_as(&text, expected.items);
    }
    gp_text_clear(&expected);
}

static void test_any_bytes_in_names(void)
{
    gpuprof_report *report = sample_empty("");
    gp_text text = {0};

    for (int i = 0; i < 200; i++) {
        char name[40] = "";
        for (size_t j = 0; j < sizeof name - 1; j++)
            name[j] = (char)(1 + random_below(255));
        sample_add_kernel(report, name, name, 1);
        sample_add_range(report, name, i % 3 ? i - 1 : -1, 1);
    }
    REQUIRE(gp_report_sum_launches(report) && gp_report_advise(report));

    char *json = sample_format(report, GPUPROF_FORMAT_JSON);
    gp_text_add(&text, json);
    check_loads_as(&text, json);
    free(json);

    for (gpuprof_format format = 0; format <= GPUPROF_FORMAT_RANGE_CSV; format++) {
        char *output = sample_format(report, format);
        for (const char *at = output, *start; *(start = at);) {
            uint32_t character = gp_utf8_next(&at);
            REQUIRE(character == '\n' || !gp_utf8_is_control(character));
            REQUIRE(character != GP_REPLACEMENT || at == start + 3);
        }
        free(output);
    }
    gp_report_free(report);
}

static void test_summary_alone(const gpuprof_report *original)
{
    char *summary = sample_format(original, GPUPROF_FORMAT_SUMMARY);
    gpuprof_report *report;

    REQUIRE(gp_report_parse(summary, strlen(summary), &report) == GPUPROF_OK);
    char *again = sample_format(report, GPUPROF_FORMAT_SUMMARY);
    CHECK_STRING(again, summary);
    CHECK(!report->launches.count);
    gp_report_free(report);
    free(again);
    free(summary);
}

static void test_damage(void)
{
    static const char *const changes[][3] = {
        {"\"format\": 1", "\"format\": 2", "has report format 2"},
        {"\"format\": 1", "\"format\": one", "damaged at line 3, column 15: expected a number"},
        {"\"format\"", "\"version\"", "does not give its format"},
        {"\"kernel_row\":1", "\"kernel_row\":2", "\"kernel_row\" is 2, and there are only 2"},
        {"\"range_row\":1", "\"range_row\":2", "\"range_row\" is 2"},
        {"\"track_row\":0", "\"track_row\":1", "\"track_row\" is 1"},
        {"\"parent\":0", "\"parent\":1", "parent of this row"},
        {"\"caller\":0", "\"caller\":1", "the caller of this row does not come before it"},
        {"\"caller\":null", "\"caller\":1", "the caller of this row does not come before it"},
        {"\"stack\":1", "\"stack\":2", "\"stack\" is 2, and there are only 2"},
        {"\"origin_row\":0,\"message\"", "\"origin_row\":1,\"message\"", "\"origin_row\" is 1"},
        {"\"origin_row\":0,\"grid\"", "\"origin_row\":1,\"grid\"", "\"origin_row\" is 1"},
        {"\"origin_row\":0,\"location\"", "\"origin_row\":1,\"location\"", "\"origin_row\" is 1"},
        {"{\"kernel_row\":0,\"range_row\"", "{\"kernel_row\":2,\"range_row\"",
         "\"kernel_row\" is 2"},
        {"\"kind\":\"sync\"", "\"kind\":1", "a string"},
        {"\"kind\":\"sync\",", "", "has no \"kind\""},
        {"\"issue_ns\":601", "\"issue_ns\":-2", "a whole number"},
        {"\"stream\":7", "\"stream\":4294967296", "from 0 to 4294967295"},
        {"\"stream\":7", "\"stream\":-1", "a whole number"},
        {"\"stream\":7,", "", "has no \"stream\""},
        {"\"ts\":1.001", "\"ts\":-1", "a time"},
        {"[256,1,1]", "[256,1,1,1]", "three numbers"},
        {"[256,1,1]", "[256]", "three numbers"},
        {"\"dram_read_bytes\":1,", "", "has no \"dram_read_bytes\""},
        {"\"name\":\"duration_ns\"", "\"name\":\"time\"", "first metric"},
        {"\"name\":\"dram_read_bytes\"", "\"name\":\"duration_ns\"", "listed twice"},
        {"\"verdict\"", "\"opinion\"", "has no \"verdict\""},
        {"\n}\n", "\n}\n{}", "more follows"},
    };

    for (size_t i = 0; i < GP_COUNT_OF(changes); i++) {
        gp_text text = replaced(changes[i][0], changes[i][1]);
        check_refused(text.items, text.count, changes[i][2]);
        gp_text_clear(&text);
    }
    for (size_t length = 1; length < strlen(saved) - 1 && !check_failures; length++)
        check_refused(saved, length, "is truncated");
}

static void test_other_files(void)
{
    static const char *const files[][2] = {
        {"", "is empty"},
        {"\xef\xbb\xbf\r\n", "is empty"},
        {"\x1f\x8b\x08", "gunzip"},
        {"name,demangled_name\n", "is a CSV table"},
        {"\xef\xbb\xbfname;path\n", "is a CSV table"},
        {"{\"schemaVersion\": 1, \"traceEvents\": [{\"cat\": \"kernel\"}]}", "another tool"},
        {"[{\"ph\": \"X\"},", "another tool"},
        {"{\"gpuprof_job\": {}, \"traceEvents\": [", "gpuprof.load_job"},
        {"{\"format\": 1}", "not a gpuprof report"},
        {"324 launches of 41 kernels", "is not JSON"},
    };
    char deep[1000] = "{\"a\":";

    for (size_t i = 0; i < GP_COUNT_OF(files); i++)
        check_refused(files[i][0], strlen(files[i][0]), files[i][1]);
    memset(deep + strlen(deep), '[', sizeof deep - strlen(deep));
    check_refused(deep, sizeof deep, "more than 64 levels");
}

static void test_names_from_a_later_version(void)
{
    gp_text text = replaced("\"estimated\"", "\"divined\"");
    gpuprof_report *report;

    REQUIRE(gp_report_parse(text.items, text.count, &report) == GPUPROF_OK);
    CHECK(report->kernel_values.items[2].quality == GPUPROF_QUALITY_MISSING);
    CHECK(isnan(report->kernel_values.items[2].value));
    gp_report_free(report);
    gp_text_clear(&text);

    gp_text expected = replaced("records_lost", "unknown");
    text = replaced("records_lost", "a_new_cause");
    check_loads_as(&text, expected.items);
    gp_text_clear(&expected);

    text = replaced("host_to_device", "a_new_kind");
    REQUIRE(gp_report_parse(text.items, text.count, &report) == GPUPROF_OK);
    CHECK(report->transfers.items[0].transfer_kind == GP_TRANSFER_OTHER);
    CHECK(report->transfer_totals.items[0].kind == GP_TRANSFER_OTHER);
    gp_report_free(report);
    gp_text_clear(&text);

    expected = replaced("\"sync\",\"duration_ns\":1500", "\"unknown\",\"duration_ns\":1500");
    text = replaced("\"sync\",\"duration_ns\":1500", "\"a_new_kind\",\"duration_ns\":1500");
    check_loads_as(&text, expected.items);
    gp_text_clear(&expected);
}

int main(void)
{
    gpuprof_report *report = sample_traced_report(4, "/src/train.py");

    saved = sample_format(report, GPUPROF_FORMAT_JSON);
    test_restores_the_rows(report);
    test_restores_origins_and_idle_time();
    test_other_spellings();
    test_wide_characters();
    test_any_bytes_in_names();
    test_summary_alone(report);
    test_damage();
    test_other_files();
    test_names_from_a_later_version();
    free(saved);
    gp_report_free(report);
    return check_result();
}
