/* Findings, as the report and the doctor both show them. */
#ifndef GP_FORMAT_FINDINGS_H
#define GP_FORMAT_FINDINGS_H

#include "base/json_writer.h"
#include "model/findings.h"

/*
 * A paragraph for each finding, with an empty line after it. The indented commands of a fix keep
 * their lines. With `has_lists` so does the evidence, in which the doctor lists the paths that it
 * tried. Any other newline came with a name, and is spelt out.
 */
void gp_findings_write_text(const gp_findings *findings, bool has_lists, gp_text *text);

/* An array of objects with cause, severity, message, evidence and fix. */
void gp_findings_write_json(const gp_findings *findings, gp_json_writer *json, const char *key);

#endif
