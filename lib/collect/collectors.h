/*
 * The collectors of one capture: those of its mode, those of the fallback, and the common ones.
 * They start, and hear of calls, in that order. They wait, drain and are freed in the reverse.
 */
#ifndef GP_COLLECT_COLLECTORS_H
#define GP_COLLECT_COLLECTORS_H

#include "collect/collector.h"

typedef struct gp_collectors gp_collectors;

/* The spec's expander and collectors are filled in here. Free it after a failure too. */
gpuprof_status gp_collectors_new(const gp_collector_spec *spec, gp_collectors **collectors);
void gp_collectors_free(gp_collectors *collectors);

/* After a failure, those that did start must still be drained for the last time. */
gpuprof_status gp_collectors_start(gp_collectors *collectors);

/* After the last drain. A collector that is refused now stays silent, and a finding says why. */
void gp_collectors_resume(gp_collectors *collectors);

/* For gp_hooks_listen(). */
gp_listener gp_collectors_listener(gp_collectors *collectors);

void gp_collectors_notify(gp_collectors *collectors, const gp_notice *notice);

/* These do for all what gp_collector describes for one. */
uint64_t gp_collectors_step(gp_collectors *collectors);
void gp_collectors_await(gp_collectors *collectors, const gp_cut *cut);
gp_outcome gp_collectors_drain(gp_collectors *collectors, const gp_cut *cut);
bool gp_collectors_fit(gp_collectors *collectors, gp_device_rates *rates);
bool gp_collectors_add_to_report(gp_collectors *collectors, uint64_t start_ns,
                                 gpuprof_report *report);

/* Whether the mode has given way to its fallback on every device. */
bool gp_collectors_fell_back(const gp_collectors *collectors, const gp_outcome *outcome);

/* Sets the thread's error to the refusal, and returns the status for it. */
gpuprof_status gp_refusal_fail(const gp_refusal *refusal);

bool gp_collectors_have_heard_launch(const gp_collectors *collectors);

#endif
