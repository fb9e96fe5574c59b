/*
 * What the process holds of CUPTI for one capture after another: the libraries, the attachment and
 * the warm resources. Call these with the process's lock.
 */
#ifndef GP_SESSION_HOLDINGS_H
#define GP_SESSION_HOLDINGS_H

#include "session/capture.h"

/* Unless it fails or turns the capture off, we are subscribed and the watchdog runs. */
gpuprof_status gp_holdings_attach(gp_capture_spec *spec);

/* Gives the capture its resources. Those that hold counters stay warm after it, for `owner`. */
gpuprof_status gp_holdings_warm_up(gp_capture_spec *spec, const gpuprof_profiler *owner);
void gp_holdings_take_back(gp_resources *resources);

void gp_holdings_release_counters_of(const gpuprof_profiler *owner);
void gp_holdings_release_at_exit(void);

/* Releases everything, and finalises CUPTI. */
gpuprof_status gp_holdings_detach(void);

/* In the child of a fork: forgets the parent's resources, and says whether it had used CUPTI. */
bool gp_holdings_abandon(void);

#endif
