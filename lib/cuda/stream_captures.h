/*
 * The stream captures that are open. Synchronising their context would invalidate them. The driver
 * cannot list them, so a capture that began before we subscribed is known only from its next
 * launch. Any thread may call these.
 */
#ifndef GP_CUDA_STREAM_CAPTURES_H
#define GP_CUDA_STREAM_CAPTURES_H

#include "cuda/context.h"

bool gp_stream_captures_are_open(void);

/* Forgets all stream captures. For a new subscription, since they may have ended unheard. */
void gp_stream_captures_reset(void);

/* For the entry and the exit callback of a call that begins a stream capture. */
void gp_stream_captures_enter_begin(void);
void gp_stream_captures_exit_begin(void *stream, bool has_begun);

/* The same for a call that ends one. The entry returns the capture's id, to pass to the exit. */
uint64_t gp_stream_captures_enter_end(void *stream);
void gp_stream_captures_exit_end(void *stream, uint64_t id);

/* Whether this stream of the current context is being captured. If so, the capture is noted. */
bool gp_stream_captures_learn(void *stream);

/*
 * Whether a blocking stream of the current context is being captured. This asks the driver, so it
 * also finds a capture that we have not heard of.
 */
bool gp_stream_captures_hold_legacy_stream(void);

/* Asks the driver about one stream, and notes nothing. */
bool gp_stream_is_capturing(const gp_context *context, void *stream);

#endif
