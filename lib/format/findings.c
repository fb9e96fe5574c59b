#include "format/findings.h"

#include "format/report_writer.h"
#include "format/terminal.h"

void gp_findings_write_text(const gp_findings *findings, bool has_lists, gp_text *text)
{
    for (size_t i = 0; i < findings->rows.count; i++) {
        const gpuprof_finding *finding = &findings->rows.items[i];

        gp_text_printf(text, "%s: %s\n", gp_name_of(&gp_severity_names, finding->severity),
                       gp_name_of(&gp_cause_names, finding->cause));
        gp_terminal_wrap(text, "  ", finding->message);
        if (*finding->evidence && has_lists)
            gp_terminal_wrap_lines(text, "  evidence: ", finding->evidence, "\n");
        else if (*finding->evidence)
            gp_terminal_wrap(text, "  evidence: ", finding->evidence);
        if (*finding->fix)
            gp_terminal_wrap_lines(text, "  fix:      ", finding->fix, "\n  ");
        gp_text_add(text, "\n");
    }
}

void gp_findings_write_json(const gp_findings *findings, gp_json_writer *json, const char *key)
{
    gp_json_array(json, key, GP_JSON_LINES);
    for (size_t i = 0; i < findings->rows.count; i++) {
        gp_json_object(json, NULL, GP_JSON_LINES);
        gp_write_fields(NULL, &GP_TABLE(findings.rows)->fields, &findings->rows.items[i], json);
        gp_json_end(json);
    }
    gp_json_end(json);
}
