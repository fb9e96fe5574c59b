#include "session/forks.h"

#include <unistd.h>

#include "session/graph_watch.h"
#include "session/holdings.h"
#include "session/process_lock.h"
#include "session/scheduled_capture.h"

/*
 * The process's lock is not held across the fork, since other handlers run in between. It guards
 * these two, which count the forks that are under way.
 */
static int forking_process;
static unsigned forks;

static _Thread_local int is_forking_as; /* a pid */

void gp_before_fork(void)
{
    /* Most forks come after cuInit, and those never wait for the lock. */
    if (gp_process_is_inert() || !gp_cupti_library().path || gp_driver_is_initialized() ||
        gp_process_lock() != GPUPROF_OK)
        return;
    if (forking_process != getpid())
        forks = 0;
    forking_process = getpid();

    if (gp_holdings_would_spoil_fork()) {
        gp_scheduled_let_go();
        gp_graph_watch_stop();
        gp_holdings_leave_for_fork();
        is_forking_as = getpid();
    } else if (forks) {
        is_forking_as = getpid();
    }
    forks += is_forking_as == getpid();
    gp_process_unlock(GPUPROF_OK);
}

void gp_after_fork(void)
{
    if (is_forking_as != getpid() || gp_process_lock() != GPUPROF_OK)
        return;
    is_forking_as = 0;
    if (--forks == 0 && !gp_scheduled_take_hold()) {
        gp_holdings_return_after_fork();
        gp_graph_watch_resume();
    }
    gp_process_unlock(GPUPROF_OK);
}
