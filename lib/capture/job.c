#include "capture/job.h"

#include <limits.h>
#include <unistd.h>

#include "base/spelling.h"
#include "export/export.h"

/* The innermost launcher comes first: torchrun may run under mpirun, and either under Slurm. */
static const struct {
    const char *rank;
    const char *size;
} launchers[] = {
    {"RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"SLURM_PROCID", "SLURM_NTASKS"},
};

/* Reads digits, and steps past them. -1 if there are none, or too many. */
static int read_number(const char **text)
{
    char *end;

    if (**text < '0' || **text > '9')
        return -1;
    long number = strtol(*text, &end, 10);
    *text = end;
    return number < INT_MAX ? (int)number : -1;
}

static int number_in(const char *variable)
{
    const char *text = secure_getenv(variable);
    int number = text ? read_number(&text) : -1;

    return number >= 0 && !*text ? number : -1;
}

gp_job gp_job_detect(void)
{
    gp_job job = {.rank = -1, .size = -1};

    for (size_t i = 0; job.rank < 0 && i < GP_COUNT_OF(launchers); i++) {
        job.rank = number_in(launchers[i].rank);
        job.size = number_in(launchers[i].size);
    }
    gethostname(job.host, sizeof job.host - 1);
    return job;
}

static bool read_ranks(const char *item, int *first, int *last)
{
    *first = *last = read_number(&item);
    if (*item == '-') {
        item++;
        *last = read_number(&item);
    }
    return !*item && *first >= 0 && *last >= *first;
}

gpuprof_status gp_check_ranks(const char *item)
{
    int first;
    int last;

    if (read_ranks(item, &first, &last))
        return GPUPROF_OK;
    return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                   "ranks takes numbers and spans, such as 0,4-7, but got \"%.200s\".", item);
}

static bool lists_any(const gp_words *ranks, int lowest, int highest)
{
    for (size_t i = 0; i < ranks->count; i++) {
        int first;
        int last;
        if (read_ranks(ranks->items[i], &first, &last) && first <= highest && lowest <= last)
            return true;
    }
    return ranks->count == 0;
}

bool gp_job_is_among(const gp_job *job, const gp_words *ranks)
{
    return lists_any(ranks, GP_MAX(job->rank, 0), GP_MAX(job->rank, 0));
}

bool gp_job_may_have(const gp_job *job, const gp_words *ranks)
{
    return lists_any(ranks, 0, job->rank < 0 ? 0 : job->size < 0 ? INT_MAX : job->size - 1);
}

gpuprof_status gp_check_output(const char *pattern)
{
    if (strcmp(pattern, "-") == 0)
        return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                       "output takes a path. For \"-\", write /dev/stdout.");
    for (const char *mark = strchr(pattern, '%'); mark; mark = strchr(mark + 2, '%')) {
        if (!mark[1] || !strchr("rph%", mark[1])) {
            return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                           "output knows %%r for the rank, %%p for the process, %%h for the host "
                           "and %%%% for a percent sign, but got \"%.2s\" in \"%.200s\".",
                           mark, pattern);
        }
    }
    return gp_export_check_name(pattern);
}

/* Returns whether the name differs from rank to rank. */
static bool expand(const gp_job *job, const char *pattern, const char *end, gp_text *path)
{
    bool distinct = false;

    for (; pattern < end; pattern++) {
        int mark = *pattern == '%' ? *++pattern : '%';

        if (mark == '%')
            gp_text_add_bytes(path, pattern, 1);
        else if (mark == 'h')
            gp_text_add(path, job->host);
        else
            gp_text_printf(path, "%d", mark == 'r' ? GP_MAX(job->rank, 0) : (int)getpid());
        distinct |= mark == 'r' || mark == 'p';
    }
    return distinct;
}

void gp_job_name_output(const gp_job *job, const char *pattern, gp_text *path)
{
    const char *home = gp_starts_with(pattern, "~/") ? secure_getenv("HOME") : NULL;

    if (home) {
        gp_text_add(path, home);
        pattern++;
    }

    const char *end = pattern + strlen(pattern);
    const char *extension = strrchr(pattern, '.');

    if (!extension || strpbrk(extension, "/%"))
        extension = end;
    bool distinct = expand(job, pattern, extension, path);
    if (!distinct && job->rank >= 0 && job->size > 1 && !gp_starts_with(pattern, "/dev/std"))
        gp_text_printf(path, ".rank%d", job->rank);
    gp_text_add(path, extension);
}
