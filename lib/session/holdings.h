/*
 * What the process holds of CUPTI for one capture after another: the libraries, the attachment and
 * the warm resources. Call these with the process's lock.
 */
#ifndef GP_SESSION_HOLDINGS_H
#define GP_SESSION_HOLDINGS_H

#include "session/capture.h"

/* Unless it fails or turns the capture off, we are subscribed and the watchdog runs. */
gpuprof_status gp_holdings_attach(gp_capture_spec *spec);

/*
 * For a subscriber in source mode, to whom CUPTI may have shown modules: attaches it afresh if that
 * is safe, and notes in `spec` if not. It releases the warm resources. A failure ends the
 * subscription.
 */
gpuprof_status gp_holdings_refresh(gp_capture_spec *spec);

/* Gives the capture its resources. Those that hold counters stay warm after it, for `owner`. */
gpuprof_status gp_holdings_warm_up(gp_capture_spec *spec, const gpuprof_profiler *owner);
void gp_holdings_take_back(gp_resources *resources);

void gp_holdings_release_counters_of(const gpuprof_profiler *owner);
void gp_holdings_release_at_exit(void);

/* Releases everything, and finalises CUPTI. */
gpuprof_status gp_holdings_detach(void);

/*
 * A child that is forked before cuInit can use CUDA, unless it inherits CUPTI without CUPTI's
 * thread. Call the other two around such a fork, with no subscription.
 */
bool gp_holdings_would_spoil_fork(void);
void gp_holdings_leave_for_fork(void);
void gp_holdings_return_after_fork(void);

/* In the child of a fork: forgets the parent's resources, and says whether it had used CUPTI. */
bool gp_holdings_abandon(void);

#endif
