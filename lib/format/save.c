#include "format/save.h"

#include <errno.h>

#include "base/spelling.h"
#include "format/csv.h"
#include "format/report_writer.h"
#include "format/text_advice.h"
#include "format/text_groups.h"
#include "format/text_report.h"

static void write_json(const gpuprof_report *report, gp_json_writer *json)
{
    gp_json_object(json, NULL, GP_JSON_LINES);
    gp_write_summary(report, json, "gpuprof");
    gp_write_events(report, json, "traceEvents");
    gp_json_end(json);
}

gpuprof_status gp_report_format(const gpuprof_report *report, gpuprof_format format, char **text)
{
    gp_json_writer json = {0};

    switch (format) {
    case GPUPROF_FORMAT_TABLE:
        gp_text_report_write(report, &json.text);
        break;
    case GPUPROF_FORMAT_ADVICE:
        gp_text_advice_write(report, true, &json.text);
        break;
    case GPUPROF_FORMAT_JSON:
        write_json(report, &json);
        break;
    case GPUPROF_FORMAT_SUMMARY:
        gp_write_summary(report, &json, NULL);
        break;
    case GPUPROF_FORMAT_KERNEL_CSV:
        gp_csv_write(report, GP_TABLE(kernels), &json.text);
        break;
    case GPUPROF_FORMAT_LAUNCH_CSV:
        gp_csv_write(report, GP_TABLE(launches), &json.text);
        break;
    case GPUPROF_FORMAT_RANGE_CSV:
        gp_csv_write(report, GP_TABLE(ranges), &json.text);
        break;
    case GPUPROF_FORMAT_TRANSFER_CSV:
        gp_csv_write(report, GP_TABLE(transfers), &json.text);
        break;
    case GPUPROF_FORMAT_IDLE_CSV:
        gp_csv_write(report, GP_TABLE(idle), &json.text);
        break;
    case GPUPROF_FORMAT_CALL_CSV:
        gp_csv_write(report, GP_TABLE(calls), &json.text);
        break;
    case GPUPROF_FORMAT_SOURCE_CSV:
        gp_csv_write(report, GP_TABLE(source_lines), &json.text);
        break;
    case GPUPROF_FORMAT_INSTRUCTION_CSV:
        gp_csv_write(report, GP_TABLE(instructions), &json.text);
        break;
    case GPUPROF_FORMAT_GROUP_CSV:
        return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                       "GPUPROF_FORMAT_GROUP_CSV is a format of groups. Call "
                       "gpuprof_report_group(), and then gpuprof_groups_format().");
    default:
        return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                       "There is no format %d. Pass one of the GPUPROF_FORMAT_ constants.",
                       (int)format);
    }
    *text = gp_text_take(&json.text);
    return *text ? GPUPROF_OK : gp_out_of_memory();
}

gpuprof_status gp_groups_format(const gpuprof_groups *groups, gpuprof_format format, char **text)
{
    gp_text built = {0};

    if (format == GPUPROF_FORMAT_TABLE)
        gp_text_groups_write(groups, &built);
    else if (format == GPUPROF_FORMAT_GROUP_CSV)
        gp_csv_write_groups(groups, &built);
    else
        return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                       "Groups have no format %d. Pass GPUPROF_FORMAT_TABLE or "
                       "GPUPROF_FORMAT_GROUP_CSV.",
                       (int)format);
    *text = gp_text_take(&built);
    return *text ? GPUPROF_OK : gp_out_of_memory();
}

static bool has_suffix(const char *path, const char *suffix)
{
    const char *dot = strrchr(path, '.');

    return dot && gp_same_word(dot, suffix);
}

bool gp_report_is_saved_as_csv(const char *path)
{
    return has_suffix(path, ".csv");
}

gpuprof_status gp_report_check_suffix(const char *path)
{
    if (has_suffix(path, ".gz"))
        return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                       "Cannot write \"%s\": it would be JSON, not .gz. Save it without that "
                       "suffix, then run gzip on it.",
                       path);
    if (has_suffix(path, ".html"))
        return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                       "Cannot write \"%s\": reports are saved as JSON or CSV. Save it as "
                       "\".json\", and make the page with `gpuprof report FILE --html`.",
                       path);
    return GPUPROF_OK;
}

gpuprof_status gp_report_check_path(const char *path)
{
    gpuprof_status status = gp_report_check_suffix(path);

    return status == GPUPROF_OK ? gp_file_check(path) : status;
}

gpuprof_status gp_report_save(const gpuprof_report *report, const char *path)
{
    gp_file file;
    gp_json_writer json = {.file = &file};
    gpuprof_status status = gp_report_check_suffix(path);

    if (status == GPUPROF_OK)
        status = gp_file_create(&file, path);
    if (status != GPUPROF_OK)
        return status;

    if (gp_report_is_saved_as_csv(path)) {
        gp_csv_write(report, GP_TABLE(kernels), &json.text);
        gp_file_write(&file, json.text.items, json.text.count);
    } else {
        write_json(report, &json);
    }
    if (json.text.failed && !file.error)
        file.error = ENOMEM;
    gp_text_clear(&json.text);
    return gp_file_finish(&file);
}
