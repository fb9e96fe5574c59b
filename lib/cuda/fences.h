/*
 * Lets a capture wait for the work that it selected, and for nothing else. Each stream with
 * selected work gets a fence: an event of ours behind that work. The event is recorded as late as
 * possible: before unselected work follows, before the stream is destroyed or captured into a
 * graph, or else at stop. Any thread may call these.
 */
#ifndef GP_CUDA_FENCES_H
#define GP_CUDA_FENCES_H

#include "cuda/call.h"

/*
 * Call after a selected launch, or before a selected copy. Quick while the stream stays the same.
 */
void gp_fences_extend(const gp_call *call);

/* Call before a launch that is not selected, so that the stream's event goes in front of it. */
void gp_fences_exclude(const gp_call *call);

/* Records the stream's event now, before it is destroyed or captured. NULL means every stream. */
void gp_fences_seal(void *stream, bool is_destroyed);

void gp_fences_forget_context(const void *handle);

/* Waits for the selected work. False if it outlasts `longest_ns`. No context may end meanwhile. */
bool gp_fences_await(uint64_t longest_ns);

/* Whether some selected work has no event behind it, as when its stream is not known. */
bool gp_fences_have_gaps(void);

/* Starts afresh, for the next capture. No context may end meanwhile. */
void gp_fences_clear(void);

#endif
