/* A diagnosis, for people and for scripts. */
#include "doctor/doctor.h"
#include "format/findings.h"
#include "format/terminal.h"
#include "model/names.h"

static bool works(const gpuprof_diagnosis *diagnosis)
{
    const gp_findings *findings = &diagnosis->findings;

    return !findings->rows.count || findings->rows.items[0].severity != GPUPROF_SEVERITY_ERROR;
}

static void add_field(gp_text *text, const char *before, const char *value, const char *after)
{
    if (!*value)
        return;
    gp_text_add(text, before);
    gp_terminal_add(text, value);
    gp_text_add(text, after);
}

static void add_installation(gp_text *text, const gpuprof_installation *found)
{
    add_field(text, "gpuprof  ", found->library_version, "\n");
    gp_text_add(text, "driver   ");
    add_field(text, "", found->driver_release, ", ");
    add_field(text, "for CUDA ", found->driver_version, ", ");
    add_field(text, "", *found->driver_path ? found->driver_path : "not found", "\n");
    gp_text_add(text, "CUPTI    ");
    add_field(text, "", found->cupti_version, ", ");
    add_field(text, "", *found->cupti_path ? found->cupti_path : "not loaded", "\n\n");
}

static void add_mode(gp_text *text, const char *mode, uint32_t cause)
{
    gp_text_printf(text, "  %-8s %s%s\n", mode, cause ? "fails: " : "works",
                   cause ? gp_name_of(&gp_cause_names, cause) : "");
}

static void add_checkup(gp_text *text, const gpuprof_checkup *checkup)
{
    gp_text_printf(text, "device %d", checkup->ordinal);
    if (checkup->physical_index >= 0)
        gp_text_printf(text, " (GPU %d in nvidia-smi)", checkup->physical_index);
    add_field(text, ": ", checkup->name, "");
    add_field(text, ", ", checkup->chip, "");
    add_field(text, ", ", checkup->uuid, "");
    gp_text_add(text, "\n");
    add_mode(text, "trace", checkup->trace_cause);
    add_mode(text, "exact", checkup->exact_cause);
    add_mode(text, "sampled", checkup->sampled_cause);
    add_mode(text, "source", checkup->source_cause);
    gp_text_add(text, "\n");
}

static const char *conclusion(const gpuprof_diagnosis *diagnosis)
{
    size_t traced = 0;
    size_t counted = 0;
    size_t sampled = 0;

    if (!diagnosis->findings.rows.count)
        return "Everything works.";
    for (size_t i = 0; i < diagnosis->checkups.count; i++) {
        sampled += !diagnosis->checkups.items[i].sampled_cause;
        traced += !diagnosis->checkups.items[i].trace_cause;
        counted += !diagnosis->checkups.items[i].exact_cause;
    }
    if (works(diagnosis))
        return sampled < diagnosis->checkups.count
                   ? "Tracing and exact counters work; sampling does not."
                   : "Everything works but source mode.";
    if (!traced)
        return "Profiling does not work here.";
    return traced < diagnosis->checkups.count || counted ? "Profiling fails on some devices."
                                                         : "Tracing works; exact counters do not.";
}

char *gp_diagnosis_table(const gpuprof_diagnosis *diagnosis)
{
    gp_text text = {0};

    add_installation(&text, &diagnosis->installation);
    for (size_t i = 0; i < diagnosis->checkups.count; i++)
        add_checkup(&text, &diagnosis->checkups.items[i]);
    gp_findings_write_text(&diagnosis->findings, true, &text);
    gp_text_printf(&text, "%s\n", conclusion(diagnosis));
    return gp_text_take(&text);
}

static void write_cause(gp_json_writer *json, const char *key, uint32_t cause)
{
    gp_json_string(json, key, cause ? gp_name_of(&gp_cause_names, cause) : NULL);
}

static void write_checkup(gp_json_writer *json, const gpuprof_checkup *checkup)
{
    gp_json_object(json, NULL, GP_JSON_LINES);
    gp_json_string(json, "name", checkup->name);
    gp_json_string(json, "chip", checkup->chip);
    gp_json_string(json, "uuid", checkup->uuid);
    gp_json_int(json, "ordinal", checkup->ordinal);
    if (checkup->physical_index >= 0)
        gp_json_int(json, "physical_index", checkup->physical_index);
    else
        gp_json_null(json, "physical_index");
    write_cause(json, "trace_cause", checkup->trace_cause);
    write_cause(json, "exact_cause", checkup->exact_cause);
    write_cause(json, "sampled_cause", checkup->sampled_cause);
    write_cause(json, "source_cause", checkup->source_cause);
    gp_json_end(json);
}

char *gp_diagnosis_json(const gpuprof_diagnosis *diagnosis)
{
    const gpuprof_installation *found = &diagnosis->installation;
    gp_json_writer json = {0};

    gp_json_object(&json, NULL, GP_JSON_LINES);
    gp_json_bool(&json, "ok", works(diagnosis));
    gp_json_object(&json, "installation", GP_JSON_LINES);
    gp_json_string(&json, "library_version", found->library_version);
    gp_json_string(&json, "driver_path", found->driver_path);
    gp_json_string(&json, "driver_version", found->driver_version);
    gp_json_string(&json, "driver_release", found->driver_release);
    gp_json_string(&json, "cupti_path", found->cupti_path);
    gp_json_string(&json, "cupti_version", found->cupti_version);
    gp_json_end(&json);
    gp_json_array(&json, "devices", GP_JSON_LINES);
    for (size_t i = 0; i < diagnosis->checkups.count; i++)
        write_checkup(&json, &diagnosis->checkups.items[i]);
    gp_json_end(&json);
    gp_findings_write_json(&diagnosis->findings, &json, "findings");
    gp_json_end(&json);
    return gp_text_take(&json.text);
}
