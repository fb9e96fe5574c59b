/* Findings, as the report and the doctor both show them. */
#ifndef GP_FORMAT_FINDINGS_H
#define GP_FORMAT_FINDINGS_H

#include "base/json_writer.h"
#include "model/findings.h"

/*
 * Writes a paragraph and an empty line for each finding. The indented commands of a fix keep their
 * line breaks. With `has_lists` the evidence keeps them too, for the doctor's lists of paths. Any
 * other newline is part of a name from the program, and is spelt out as \x0a.
 */
void gp_findings_write_text(const gp_findings *findings, bool has_lists, gp_text *text);

/* An array of objects with cause, severity, message, evidence and fix. */
void gp_findings_write_json(const gp_findings *findings, gp_json_writer *json, const char *key);

#endif
