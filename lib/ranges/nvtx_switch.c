#include "ranges/nvtx_switch.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>

#include "base/error.h"
#include "base/spelling.h"
#include "ranges/copies.h"

#define TOOL_VARIABLE "NVTX_INJECTION64_PATH"

/* Copies of different releases share these flags, so their values must not change. */
enum {
    HEARD = 1,
    WANTS_XLA = 2,
    DECLINED_XLA = 4,
};

static atomic_int state = GP_NVTX_OFF;

/* A parent process may have named another copy of this library, which need not be loaded here. */
static bool names_another_tool(const char *path)
{
    const char *slash = strrchr(path, '/');

    return *path && !gp_names_a_copy(slash ? slash + 1 : path);
}

gpuprof_status gp_nvtx_listen(void)
{
    const char *tool = getenv(TOOL_VARIABLE);
    char resolved[PATH_MAX];
    Dl_info self;

    if (!dladdr(&state, &self))
        return gp_fail(GPUPROF_ERROR_UNAVAILABLE,
                       "The dynamic linker does not know libgpuprof's path.");
    const char *path = realpath(self.dli_fname, resolved) ? resolved : self.dli_fname;
    bool is_set = tool && strcmp(tool, path) == 0;

    if (!is_set && tool && names_another_tool(tool)) {
        state = GP_NVTX_OTHER_TOOL;
        return gp_fail_because(GPUPROF_ERROR_UNAVAILABLE, GPUPROF_CAUSE_NVTX_TOO_LATE,
                               "NVTX serves one tool, and " TOOL_VARIABLE " names %.1024s. Run "
                               "without that tool, or mark ranges with gpuprof's own functions.",
                               tool);
    }
    if (!is_set && setenv(TOOL_VARIABLE, path, 1) != 0)
        return gp_out_of_memory();
    state = GP_NVTX_SILENT;
    return GPUPROF_OK;
}

gpuprof_status gp_nvtx_enable(void)
{
    gp_copies_set_nvtx_flag(WANTS_XLA);
    return gp_nvtx_listen();
}

bool gp_nvtx_accept_xla(void)
{
    const char *setting = getenv("GPUPROF_NVTX");

    if (gp_copies_have_nvtx_flag(WANTS_XLA) || (setting && gp_same_word(setting, "all")))
        return true;
    gp_copies_set_nvtx_flag(DECLINED_XLA);
    return false;
}

bool gp_nvtx_has_declined_xla(void)
{
    return gp_copies_have_nvtx_flag(DECLINED_XLA);
}

void gp_nvtx_note_heard(void)
{
    gp_copies_set_nvtx_flag(HEARD);
}

gp_nvtx_state gp_nvtx_current_state(void)
{
    return gp_copies_have_nvtx_flag(HEARD) ? GP_NVTX_HEARD : (gp_nvtx_state)state;
}
