/* A report to text or to a file. The contracts are those of the gpuprof_report_ functions. */
#ifndef GP_FORMAT_SAVE_H
#define GP_FORMAT_SAVE_H

#include "analysis/groups.h"
#include "model/report.h"

gpuprof_status gp_report_format(const gpuprof_report *report, gpuprof_format format, char **text);
gpuprof_status gp_report_save(const gpuprof_report *report, const char *path);
gpuprof_status gp_report_check_path(const char *path);

/* That of gpuprof_groups_format(). */
gpuprof_status gp_groups_format(const gpuprof_groups *groups, gpuprof_format format, char **text);

bool gp_report_is_saved_as_csv(const char *path);

/* Refuses a path whose suffix promises a format that saving does not write. Touches no file. */
gpuprof_status gp_report_check_suffix(const char *path);

#endif
