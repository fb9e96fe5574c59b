/* The contract is that of gpuprof_attach(). */
#ifndef GP_LIVE_ATTACH_CLIENT_H
#define GP_LIVE_ATTACH_CLIENT_H

#include <gpuprof/profiler.h>

#include "base/text.h"

/* An error may come with a report too. */
gpuprof_status gp_answer_read(int pid, const gp_text *answer, gpuprof_report **report);

gpuprof_status gp_attach_to(int pid, gpuprof_profiler *profiler, gpuprof_report **report);

#endif
