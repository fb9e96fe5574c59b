/* A report from a file or from memory. The contracts are those of the gpuprof_report_ functions. */
#ifndef GP_FORMAT_LOAD_H
#define GP_FORMAT_LOAD_H

#include "model/report.h"

gpuprof_status gp_report_load(const char *path, gpuprof_report **report);
gpuprof_status gp_report_parse(const char *json, size_t length, gpuprof_report **report);

#endif
