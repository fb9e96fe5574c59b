/* The contract is that of gpuprof_start_from_environment(). */
#ifndef GP_SESSION_ENVIRONMENT_H
#define GP_SESSION_ENVIRONMENT_H

#include <gpuprof/status.h>

gpuprof_status gp_start_from_environment(void);

#endif
