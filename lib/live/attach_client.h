/* The contract is that of gpuprof_attach(). */
#ifndef GP_LIVE_ATTACH_CLIENT_H
#define GP_LIVE_ATTACH_CLIENT_H

#include <gpuprof/profiler.h>

gpuprof_status gp_attach_to(int pid, gpuprof_profiler *profiler, gpuprof_report **report);

#endif
