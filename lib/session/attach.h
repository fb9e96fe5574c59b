/*
 * Attaching CUPTI to the process and taking it out again, at moments when that can do no harm.
 * docs/cupti.md has the measurements behind the rules. Call these with the process's lock.
 */
#ifndef GP_SESSION_ATTACH_H
#define GP_SESSION_ATTACH_H

#include <gpuprof/finding.h>
#include <gpuprof/status.h>
#include <stdbool.h>
#include <stdint.h>

/* NULL, or why the first subscription must not be tried now: it would block, perhaps for ever. */
const gpuprof_finding *gp_attach_find_obstacle(uint64_t max_wait_ns);

/*
 * Subscribes to the hooks. If that is refused, `slot_is_taken` says whether another tool has them.
 */
gpuprof_status gp_attach_subscribe(bool *slot_is_taken);

/* Ends a subscription that no capture has taken on. CUPTI stays attached. */
void gp_attach_unsubscribe(void);

/* Takes CUPTI out of the other tool's hands, and subscribes. We must hold nothing of CUPTI's. */
gpuprof_status gp_attach_take_over(uint64_t max_wait_ns);

/* Whether CUPTI has been in the process since it was last finalised, as far as we know. */
bool gp_attach_is_attached(void);

/*
 * For a subscriber that holds nothing else of CUPTI's: finalises it and subscribes again, if no
 * other thread seems to use the GPU. `is_fresh` says whether it has. Only a failure to subscribe
 * again is an error. With `takes_risks` it goes on though other threads have launched graphs, or
 * nothing shows whether a kernel stays on the GPU.
 */
gpuprof_status gp_attach_refresh(uint64_t max_wait_ns, bool takes_risks, bool *is_fresh);

/* CUPTI has ignored launches. It goes on doing so until it is taken over or taken out. */
void gp_attach_note_damage(void);
bool gp_attach_is_damaged(void);

/*
 * Takes CUPTI out, unless that would wait too long, or put a graph or a launching thread at risk.
 * No capture is running.
 */
gpuprof_status gp_attach_undo(uint64_t max_wait_ns);

#endif
