/*
 * The processes of one `gpuprof run`, which each profile themselves. They and the command meet in
 * the folder that GPUPROF_RUN names, through files that are named after their pids:
 *
 *     PID         it profiles itself
 *     PID.gpu     it has used a GPU, and so owes a report
 *     PID.saved   a link to the file that it has saved
 *     PID.json    its report, where it has saved none that can be loaded
 *     PID.closed  its window has closed for good while it runs on, and its report is saved
 *     PID.failed  why its capture could not start, met a refusal under "strict", or was not saved
 *     PID.missed  it has a context, and does not profile itself although children are followed
 *     PID.waits   it is gpuprof itself, and its child is the command that the user has named
 *     name-HASH   a link to the pid of the process that saves under the name with that hash
 */
#ifndef GP_SESSION_WORKERS_H
#define GP_SESSION_WORKERS_H

#include "model/report.h"
#include "options/job.h"

/* Whether the command has started this process, or follows the children of those that it has. */
bool gp_workers_want_this_process(void);

/* For this process, when its capture starts. `pattern` is the option "output", or NULL. */
void gp_workers_join(const gp_job *job, const char *pattern);

bool gp_workers_include(int pid);

/* Whether this process is the one that the user has named, and not one of its descendants. */
bool gp_workers_is_command(void);

/* Has the command print why, and exit with 2. This process need not have joined. */
void gp_workers_note_failure(const char *why);

/* For a descendant that uses a GPU and is not included. */
void gp_workers_note_missed(int pid);

/*
 * Where children are followed, one that has used no GPU saves nothing. Where another process has
 * the name, the pid is added to it.
 */
gpuprof_status gp_workers_save(const gpuprof_report *report, const gp_job *job,
                               const char *pattern);

#endif
