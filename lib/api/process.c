#include <gpuprof/process.h>

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#include "live/attach_server.h"
#include "options/options.h"
#include "session/environment.h"
#include "session/forks.h"
#include "session/sigterm.h"
#include "session/workers.h"

void gpuprof_before_fork(void)
{
    gp_before_fork();
}

void gpuprof_after_fork(void)
{
    gp_after_fork();
}

gpuprof_status gpuprof_catch_sigterm(void (*then)(void))
{
    return gp_catch_sigterm(then);
}

/* The package first has to tell us where that interpreter's CUPTI is, and then does the rest. */
static bool is_loaded_by_python(void)
{
    int (*is_initialized)(void) = NULL;

    *(void **)&is_initialized = dlsym(RTLD_DEFAULT, "Py_IsInitialized");
    if (!is_initialized)
        (void)dlerror();
    return is_initialized && is_initialized();
}

/* The program cannot yet see the symbols of a library that dlopen() is still initialising. */
static bool is_before_main(void)
{
    void *program = dlopen(NULL, RTLD_LAZY);
    bool is_linked = program && dlsym(program, "gpuprof_catch_sigterm");

    if (program)
        dlclose(program);
    (void)dlerror();
    return is_linked;
}

/* Both variables are requests to profile this process, so a refusal is printed. */
__attribute__((constructor)) static void obey_variables(void)
{
    const char *attachable = secure_getenv("GPUPROF_ATTACHABLE");
    gpuprof_status status = GPUPROF_OK;
    uint64_t is_attachable = 0;

    if (!(gp_workers_want_this_process() || (attachable && *attachable)) || is_loaded_by_python())
        return;
    if (attachable && *attachable)
        status = gp_parse_flag("GPUPROF_ATTACHABLE", attachable, &is_attachable);
    if (status == GPUPROF_OK && is_attachable)
        status = gp_allow_attach();
    if (status == GPUPROF_OK && gp_workers_want_this_process() &&
        (status = gp_start_from_environment()) == GPUPROF_OK)
        status = gp_catch_sigterm(NULL);
    if (status == GPUPROF_OK)
        return;
    if (gp_workers_want_this_process()) {
        gp_workers_note_failure(gp_error_message());
        if (gp_workers_is_command() && is_before_main())
            _exit(2);
    }
    dprintf(STDERR_FILENO, "gpuprof: %s\n", gp_error_message());
}
