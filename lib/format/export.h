/* Reports to text and files, and back. The public header has the contracts. */
#ifndef GP_FORMAT_EXPORT_H
#define GP_FORMAT_EXPORT_H

#include "model/report.h"

gpuprof_status gp_export_format(const gpuprof_report *report, gpuprof_format format, char **text);
gpuprof_status gp_export_save(const gpuprof_report *report, const char *path);

/* Refuses a path whose suffix promises a format that saving does not write. It touches no file. */
gpuprof_status gp_export_check_name(const char *path);

gpuprof_status gp_export_check_path(const char *path);

gpuprof_status gp_import_load(const char *path, gpuprof_report **report);
gpuprof_status gp_import_parse(const char *json, size_t length, gpuprof_report **report);

#endif
