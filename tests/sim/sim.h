/* What the stand-in driver offers to tests, beyond CUDA's own API. README.md has the rules. */
#ifndef TESTS_SIM_H
#define TESTS_SIM_H

#include <stdint.h>

/*
 * Sets GPUPROF_SIM_<name>, or unsets it for a NULL value, and restarts the counts of calls that
 * FAIL and FAIL_NTH go by. No other thread may be using CUDA.
 */
void sim_set(const char *name, const char *value);

/* Calls into CUPTI since the last sim_set(), which FAIL_NTH could have failed. */
uint64_t sim_cupti_calls(void);

/* How often a kernel of this name has run. */
uint64_t sim_runs(const char *kernel);

/*
 * What each launch of a function gives at an instruction. `name` is a stall reason, such as
 * "long_scoreboard", or a SASS metric without its prefix, such as "inst_executed".
 */
void sim_set_instruction(void *function, uint32_t offset, const char *name, uint64_t value);

/* A launch as the CUDA runtime makes it, with the callbacks of both domains. */
int sim_runtime_launch(const char *kernel, unsigned grid, unsigned block, void **arguments,
                       void *stream);

/* A launch by a private way into the driver, which has a record and no callback. */
int sim_private_launch(void *function);

/* A stream in a green context of this many SMs. */
int sim_green_stream_create(void **stream, unsigned multiprocessors);

/* This thread's next launch calls `meanwhile` after its entry callback, and before it launches. */
void sim_stall_next_launch(void (*meanwhile)(void));

/* Adds a WHILE node to the graph that a stream is being captured into. Its body is one kernel. */
int sim_capture_loop(void *stream, void *function, unsigned iterations);

/* A node depends on the one before it, until this names another by its index, or none by -1. */
void sim_link_node(void *graph, int node, int dependency);

/* Gives a kernel node a cluster size, as a launch attribute does. */
void sim_set_cluster(void *graph, int node, unsigned width);

/* Appends a node that holds `child`, which must outlive the graph. */
void sim_add_child_graph(void *graph, void *child);

/* cuStreamBeginRecaptureToGraph and cuStreamEndCaptureToCig, as far as their callbacks go. */
int sim_begin_recapture(void *stream);
int sim_end_capture_to_cig(void *stream);

#endif
