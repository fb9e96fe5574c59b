/* The contract is that of gpuprof_catch_sigterm(). */
#ifndef GP_SESSION_SIGTERM_H
#define GP_SESSION_SIGTERM_H

#include <stdbool.h>

#include <gpuprof/status.h>

gpuprof_status gp_catch_sigterm(void (*then)(void));

bool gp_sigterm_is_caught(void);

#endif
