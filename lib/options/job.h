/* This process's place in a job of several, as its launcher's variables give it. */
#ifndef GP_OPTIONS_JOB_H
#define GP_OPTIONS_JOB_H

#include <gpuprof/report.h>

#include "base/text.h"
#include "base/words.h"

typedef struct gp_job {
    int rank;       /* -1 outside a job, and where the variables do not settle it */
    int size;       /* -1 when unknown, as are the next two */
    int node;       /* known only where the launcher gives it in place of a rank */
    int local_rank; /* among the ranks of its node */

    /* What the rank can be. Both are `rank` when that is known, and 0 outside a job. */
    int lowest_rank;
    int highest_rank;

    bool needs_own_name; /* another process of the job may be given the same output */
    char host[256];
    int pid;
} gp_job;

/* The answer can change: Lightning's first process sets its variables when training begins. */
gp_job gp_job_detect(void);

/* True when the process is, or may be, one of several ranks. */
bool gp_job_has_peers(const gp_job *job);

/* Each checks one item of its option. */
gpuprof_status gp_check_ranks(const char *item);
gpuprof_status gp_check_output(const char *pattern);

/*
 * An empty list has every rank. A process outside a job counts as rank 0, and one whose rank is
 * unknown is among the listed ranks if it can be one of them.
 */
bool gp_job_is_among(const gp_job *job, const gp_words *ranks);

/* False if it is known that no process of the job is among them. */
bool gp_job_may_have(const gp_job *job, const gp_words *ranks);

/*
 * Fills in the marks of a pattern that gp_check_output() took. %i becomes the lowest number from 1
 * up that names no file yet. If the ranks would all get one name, it adds the rank to that.
 */
void gp_job_name_output(const gp_job *job, const char *pattern, gp_text *path);

/* Saves under that name. */
gpuprof_status gp_job_save_report(const gp_job *job, const char *pattern,
                                  const gpuprof_report *report);

#endif
