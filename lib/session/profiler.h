/* The profiler behind the public one, whose header has the contracts. No argument may be NULL. */
#ifndef GP_SESSION_PROFILER_H
#define GP_SESSION_PROFILER_H

#include <stdbool.h>

#include <gpuprof/profiler.h>

gpuprof_status gp_profiler_new(gpuprof_profiler **profiler);
void gp_profiler_free(gpuprof_profiler *profiler);

gpuprof_status gp_profiler_set(gpuprof_profiler *profiler, const char *option, const char *value);
gpuprof_status gp_profiler_add(gpuprof_profiler *profiler, const char *option, const char *value);
gpuprof_status gp_profiler_read_environment(gpuprof_profiler *profiler, bool *any);
gpuprof_status gp_profiler_output_path(const gpuprof_profiler *profiler, char **path);

gpuprof_status gp_profiler_start(gpuprof_profiler *profiler);
gpuprof_status gp_profiler_step(gpuprof_profiler *profiler);
gpuprof_status gp_profiler_snapshot(gpuprof_profiler *profiler, bool since_last,
                                    gpuprof_report **report);
gpuprof_status gp_profiler_stop(gpuprof_profiler *profiler, gpuprof_report **report);
gpuprof_status gp_profiler_close(gpuprof_profiler *profiler, gpuprof_report **report);
gpuprof_progress gp_profiler_progress(gpuprof_profiler *profiler);
bool gp_profiler_is_running(const gpuprof_profiler *profiler);

gpuprof_status gp_profiler_measure(gpuprof_profiler *profiler, const gpuprof_workload *workload,
                                   gpuprof_report **report);
gpuprof_status gp_profiler_analyze(gpuprof_profiler *profiler, const gpuprof_workload *workload,
                                   gpuprof_report **report);

/*
 * The parts that those two put together. From the first to the last, the profiler has the process's
 * one capture. Ending saves the report, which may be NULL, if the option "output" asks for that.
 */
gpuprof_status gp_profiler_begin_measuring(gpuprof_profiler *profiler);
gpuprof_status gp_profiler_begin_repeat(gpuprof_profiler *profiler, bool analyzes);
gpuprof_status gp_profiler_drive(gpuprof_profiler *profiler, void (*action)(void));
gpuprof_status gp_profiler_end_repeat(gpuprof_profiler *profiler, gpuprof_report **report);
gpuprof_status gp_profiler_end_measuring(gpuprof_profiler *profiler, const gpuprof_report *report);

/* Whether any profiler is capturing or measuring. */
bool gp_profiler_any_running(void);

/* These two are for whichever profiler is capturing, if any. The second does not wait long. */
void gp_step_running_capture(bool is_optimizers);
void gp_profiler_close_window(void);

/* The contracts are those of gpuprof_stand_aside_begin() and _end(). */
void gp_stand_aside(bool begins);

gpuprof_status gp_detach(void);

/* `profiler` may be NULL. */
gpuprof_status gp_watch_graphs(gpuprof_profiler *profiler, uint64_t *id);
gpuprof_status gp_unwatch_graphs(uint64_t id);

#endif
