#include "options/job.h"

#include <limits.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/spelling.h"
#include "format/save.h"
#include "options/quantities.h"

/* Room for the name in %q{NAME}. */
#define VARIABLE_SIZE 256

/* The variables that a launcher sets. NULL stands for one that it lacks. */
typedef struct launcher {
    const char *rank;
    const char *size;
    const char *local_rank;
    bool is_set_when_alone; /* rank 0 with no size is also seen in a process that has no peers */
} launcher;

/* The innermost launcher comes first: torchrun may run under mpirun, and either under Slurm. */
static const launcher launchers[] = {
    {"RANK", "WORLD_SIZE", "LOCAL_RANK", true},
    {"HOROVOD_RANK", "HOROVOD_SIZE", "HOROVOD_LOCAL_RANK", false},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", false},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK", false},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", false},
    {"PMIX_RANK", NULL, NULL, false},
    {"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_LOCAL_RANK", false},
    {"PALS_RANKID", NULL, "PALS_LOCAL_RANKID", false},
    {"ALPS_APP_PE", NULL, NULL, false},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_TASK_LOCAL_ID", false},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", true},
    {"SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID", true},
};

/* Outputs that are no files, which all ranks can share. */
static const char *const streams[] = {"/dev/std", "/dev/null", "/dev/fd/"};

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
    const char *text = variable ? secure_getenv(variable) : NULL;
    int number = text ? read_number(&text) : -1;

    return number >= 0 && !*text ? number : -1;
}

/* The job as the innermost launcher that gives a global rank sees it. */
static gp_job ask_launchers(void)
{
    gp_job job = {.rank = -1, .size = -1, .node = -1, .local_rank = -1};

    for (size_t i = 0; i < GP_COUNT_OF(launchers); i++) {
        int rank = number_in(launchers[i].rank);
        int size = number_in(launchers[i].size);

        /* A job of one that runs in each task of an outer job is a rank of the outer job. */
        if (rank >= 0 && (job.rank < 0 || (job.size == 1 && rank > 0))) {
            job.rank = rank;
            job.size = job.local_rank = -1;
            job.needs_own_name = rank > 0 || !launchers[i].is_set_when_alone;
        }
        /* Variables that give the same rank fill each other's gaps, as Slurm's do for PMIx. */
        if (rank < 0 || rank != job.rank)
            continue;
        if (job.size < 0 && size > rank)
            job.size = size;
        if (job.local_rank < 0)
            job.local_rank = number_in(launchers[i].local_rank);
    }
    job.lowest_rank = job.highest_rank = GP_MAX(job.rank, 0);
    return job;
}

static bool is_started_by_lightning(void)
{
    return number_in("NODE_RANK") >= 0 && number_in("LOCAL_RANK") >= 0;
}

/* Lightning deletes WORLD_SIZE when training ends, which is before a report is saved. */
static int world_size(bool is_lightning)
{
    static atomic_int last_seen = -1;
    int size = number_in("WORLD_SIZE");

    if (is_lightning && size > 0)
        last_seen = size;
    return is_lightning ? last_seen : size;
}

/* Whether a launcher's task has started more processes, which all inherit that task's rank. */
static bool shares_task(const gp_job *task, const gp_job *process)
{
    int64_t lowest_rank = (int64_t)GP_MAX(process->node, 0) + GP_MAX(process->local_rank, 0);

    if (number_in("RANK") >= 0)
        return false;
    if (process->size < 0 && is_started_by_lightning())
        return true;
    return lowest_rank > task->rank ||
           (process->local_rank >= 0 && task->size > 0 && process->size > task->size);
}

/* rank = node * ranks per node + local rank, where the ranks per node may be known only roughly. */
static void derive_rank(gp_job *job)
{
    int64_t local_rank = GP_MAX(job->local_rank, 0);
    int64_t last = job->size > 0 ? job->size - 1 : INT_MAX;
    int64_t per_node = number_in("LOCAL_WORLD_SIZE");
    int64_t node = job->node < 0 && per_node > 0 && per_node == job->size ? 0 : job->node;
    int64_t lowest = local_rank;
    int64_t highest = last;

    if (node >= 0 && job->local_rank >= 0) {
        bool is_given = per_node > local_rank;
        lowest += node * (is_given ? per_node : local_rank + 1);
        highest = is_given ? lowest : local_rank + node * ((last + 1) / (node + 1));
    }
    job->rank = lowest == highest && lowest <= last ? (int)lowest : -1;
    job->lowest_rank = (int)GP_MIN(lowest, INT_MAX);
    job->highest_rank = (int)GP_MIN(GP_MAX(lowest, highest), INT_MAX);
}

/* The job as Lightning describes it: by node and local rank, with no global rank. */
static gp_job ask_lightning(void)
{
    gp_job job = {.node = number_in("NODE_RANK"), .local_rank = number_in("LOCAL_RANK")};

    if (job.node < 0)
        job.node = number_in("GROUP_RANK");
    job.size = world_size(job.node >= 0);
    /* A node's first process sets LOCAL_RANK=0 only when it starts the others. */
    if (job.node >= 0 && job.local_rank < 0)
        job.local_rank = 0;
    if (job.size <= GP_MAX(job.local_rank, GP_MAX(job.node, 0)))
        job.size = -1;
    return job;
}

gp_job gp_job_detect(void)
{
    gp_job job = ask_launchers();
    gp_job process = ask_lightning();
    bool is_one_of_several = process.size > 1 || process.node > 0 || process.local_rank > 0 ||
                             (is_started_by_lightning() && process.size != 1);

    if (is_one_of_several && (job.rank < 0 || shares_task(&job, &process))) {
        job = process;
        job.needs_own_name = true;
        derive_rank(&job);
    } else if (job.size > 0) {
        job.needs_own_name = job.size > 1;
    }
    gethostname(job.host, sizeof job.host - 1);
    job.pid = getpid();
    return job;
}

bool gp_job_has_peers(const gp_job *job)
{
    return job->needs_own_name || (job->rank >= 0 && job->size < 0);
}

static bool read_ranks(const char *item, int *first, int *last)
{
    gp_number_span span;

    if (!gp_parse_span(item, &span) || span.last > INT_MAX)
        return false;
    *first = (int)span.first;
    *last = (int)span.last;
    return true;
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
    return lists_any(ranks, job->lowest_rank, job->highest_rank);
}

bool gp_job_may_have(const gp_job *job, const gp_words *ranks)
{
    return lists_any(ranks, 0,
                     !gp_job_has_peers(job) ? 0
                     : job->size < 0        ? INT_MAX
                                            : job->size - 1);
}

/* Copies NAME out of "%q{NAME}" at `mark`. Returns the mark's length, or 0 if it is not such. */
static size_t read_variable_mark(const char *mark, char name[static VARIABLE_SIZE])
{
    static const char start[] = "%q{";
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

    if (!gp_starts_with(mark, start))
        return 0;
    const char *first = mark + strlen(start);
    size_t length = strspn(first, letters);
    if (!length || length >= VARIABLE_SIZE || first[length] != '}')
        return 0;
    memcpy(name, first, length);
    name[length] = '\0';
    return strlen(start) + length + 1;
}

gpuprof_status gp_check_output(const char *pattern)
{
    if (strcmp(pattern, "-") == 0)
        return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                       "output takes a path. For \"-\", write /dev/stdout.");
    for (const char *mark = strchr(pattern, '%'); mark; mark = strchr(mark + 2, '%')) {
        char name[VARIABLE_SIZE];

        if (read_variable_mark(mark, name)) {
            if (!secure_getenv(name))
                return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                               "output has %%q{%s}, but that variable is not set.", name);
        } else if (!mark[1] || !strchr("rphi%", mark[1])) {
            return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                           "output knows %%r for the rank, %%p for the process, %%h for the host, "
                           "%%i for an unused number, %%q{NAME} for a variable and %%%% for a "
                           "percent sign, but got \"%.2s\" in \"%.200s\".",
                           mark, pattern);
        }
    }
    return gp_report_check_suffix(pattern);
}

/* The rank, or where that is unknown, other words that no other process of the job has. */
static void add_rank(const gp_job *job, gp_text *path)
{
    if (job->rank >= 0 || !job->needs_own_name)
        gp_text_printf(path, "%d", GP_MAX(job->rank, 0));
    else if (job->node >= 0)
        gp_text_printf(path, "-node%d-local%d", job->node, job->local_rank);
    else if (job->local_rank >= 0)
        gp_text_printf(path, "-%s-local%d", job->host, job->local_rank);
    else
        gp_text_printf(path, "-%s-pid%d", job->host, job->pid);
}

static bool holds_rank(const gp_job *job, const char *variable)
{
    for (size_t i = 0; i < GP_COUNT_OF(launchers); i++) {
        if (strcmp(variable, launchers[i].rank) == 0)
            return job->rank >= 0 && number_in(variable) == job->rank;
    }
    return false;
}

/* Returns whether the name differs from rank to rank. `number` is for %i. */
static bool expand(const gp_job *job, const char *pattern, const char *end, int number,
                   gp_text *path)
{
    bool has_rank = false;
    bool has_pid = false;
    bool has_host = false;

    for (; pattern < end; pattern++) {
        char name[VARIABLE_SIZE];
        size_t length = read_variable_mark(pattern, name);

        if (length) {
            const char *value = secure_getenv(name);
            gp_text_add(path, value ? value : "");
            has_rank |= holds_rank(job, name);
            pattern += length - 1;
            continue;
        }

        int mark = *pattern == '%' ? *++pattern : '%';
        if (mark == '%')
            gp_text_add_bytes(path, pattern, 1);
        else if (mark == 'h')
            gp_text_add(path, job->host);
        else if (mark == 'p')
            gp_text_printf(path, "%d", job->pid);
        else if (mark == 'i')
            gp_text_printf(path, "%d", number);
        else
            add_rank(job, path);
        has_rank |= mark == 'r';
        has_pid |= mark == 'p';
        has_host |= mark == 'h';
    }

    /* Process ids repeat from node to node, and in containers they nearly always do. */
    bool is_on_later_node = job->local_rank >= 0 && job->local_rank != job->rank;
    return has_rank || (has_pid && (has_host || !is_on_later_node));
}

static bool is_stream(const char *path)
{
    for (size_t i = 0; i < GP_COUNT_OF(streams); i++) {
        if (gp_starts_with(path, streams[i]))
            return true;
    }
    return false;
}

static void fill_in(const gp_job *job, const char *pattern, int number, gp_text *path)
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
    bool distinct = expand(job, pattern, extension, number, path);
    if (!distinct && job->needs_own_name && !is_stream(pattern)) {
        gp_text_add(path, ".rank");
        add_rank(job, path);
    }
    gp_text_add(path, extension);
}

static bool has_number_mark(const char *pattern)
{
    const char *mark = strchr(pattern, '%');

    while (mark && mark[1] != 'i')
        mark = strchr(mark + 2, '%');
    return mark != NULL;
}

static bool is_taken(const gp_job *job, const char *pattern, int number)
{
    gp_text path = {0};
    struct stat status;

    fill_in(job, pattern, number, &path);
    bool exists = !path.failed && lstat(gp_text_string(&path), &status) == 0;
    gp_text_clear(&path);
    return exists;
}

void gp_job_name_output(const gp_job *job, const char *pattern, gp_text *path)
{
    int number = 1;

    while (has_number_mark(pattern) && number < INT_MAX && is_taken(job, pattern, number))
        number++;
    fill_in(job, pattern, number, path);
}

gpuprof_status gp_job_save_report(const gp_job *job, const char *pattern,
                                  const gpuprof_report *report)
{
    gp_text path = {0};

    gp_job_name_output(job, pattern, &path);
    gpuprof_status status =
        path.failed ? gp_out_of_memory() : gp_report_save(report, gp_text_string(&path));
    gp_text_clear(&path);
    return status;
}
