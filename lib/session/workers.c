#include "session/workers.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spelling.h"
#include "cuda/used_contexts.h"
#include "format/save.h"
#include "session/analyze/analyze.h"
#include "session/scheduled_capture.h"
#include "session/sigterm.h"

#define FOLDER_VARIABLE "GPUPROF_RUN"

/* If it is set, only that process's children count. */
#define PARENT_VARIABLE "GPUPROF_RUN_PARENT"

static char folder[PATH_MAX]; /* empty until this process joins; the program may clear variables */
static bool follows_children;
static atomic_int joined_as; /* pids, since a forked child inherits them */
static atomic_int noted_gpu_as;

typedef struct entry {
    char path[PATH_MAX + 64];
} entry;

static entry entry_of(int pid, const char *suffix)
{
    entry made;

    snprintf(made.path, sizeof made.path, "%s/%d%s", folder, pid, suffix);
    return made;
}

/* If the command has ended and removed its folder, nobody is left to tell. */
static void create(int pid, const char *suffix, const char *text)
{
    int descriptor =
        open(entry_of(pid, suffix).path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    if (descriptor < 0)
        return;
    (void)!write(descriptor, text, strlen(text));
    close(descriptor);
}

static bool find_folder(void)
{
    const char *named = secure_getenv(FOLDER_VARIABLE);

    if (named && !*folder) {
        snprintf(folder, sizeof folder, "%s", named);
        follows_children = !secure_getenv(PARENT_VARIABLE);
    }
    return *folder;
}

bool gp_workers_want_this_process(void)
{
    const char *named = secure_getenv(FOLDER_VARIABLE);
    const char *parent = secure_getenv(PARENT_VARIABLE);

    return named && *named && (!parent || strtol(parent, NULL, 10) == getppid());
}

/* Whether the name is this process's: the first to ask gets it. */
static bool claim(const char *name)
{
    char own[16];
    char holder[16] = "";
    entry link;

    snprintf(own, sizeof own, "%d", (int)getpid());
    snprintf(link.path, sizeof link.path, "%s/name-%" PRIx64, folder, gp_hash_string(name, 0));
    return symlink(own, link.path) == 0 ||
           (readlink(link.path, holder, sizeof holder - 1) > 0 && strcmp(holder, own) == 0);
}

/* NULL when out of memory. */
static char *choose_name(const gp_job *job, const char *pattern)
{
    gp_text name = {0};
    gp_text own = {0};

    gp_job_name_output(job, pattern, &name);

    const char *path = gp_text_string(&name);
    if (name.failed || gp_file_is_stream(path) || claim(path))
        return gp_text_take(&name);

    const char *extension = strrchr(gp_file_name_of(path), '.');
    int stem = (int)(extension ? (size_t)(extension - path) : name.count);
    gp_text_printf(&own, "%.*s.pid%d%s", stem, path, (int)getpid(), path + stem);
    gp_text_clear(&name);
    return gp_text_take(&own);
}

/* At its first launch, so that the command waits for its report however soon the run ends. */
static void note_gpu(void)
{
    if (joined_as == getpid() && gp_used_contexts_had_any() &&
        atomic_exchange(&noted_gpu_as, joined_as) != joined_as)
        create(getpid(), ".gpu", "");
}

/* A parent joins before its children do, and so it is the one to get the plain name. */
void gp_workers_join(const gp_job *job, const char *pattern)
{
    if (!find_folder())
        return;
    create(getpid(), "", "");
    joined_as = getpid();
    gp_used_contexts_hear(note_gpu);
    note_gpu();
    if (pattern)
        free(choose_name(job, pattern));
}

bool gp_workers_include(int pid)
{
    return joined_as && access(entry_of(pid, "").path, F_OK) == 0;
}

bool gp_workers_is_command(void)
{
    return find_folder() && access(entry_of(getppid(), ".waits").path, F_OK) == 0;
}

void gp_workers_note_failure(const char *why)
{
    if (find_folder())
        create(getpid(), ".failed", why);
}

void gp_workers_note_missed(int pid)
{
    if (joined_as && follows_children)
        create(pid, ".missed", "");
}

static void announce(const char *path)
{
    entry link = entry_of(getpid(), ".saved");
    char *absolute = realpath(path, NULL);

    unlink(link.path);
    if (absolute)
        (void)!symlink(absolute, link.path);
    free(absolute);
}

/* A window that may open again keeps its capture, and the end of the program leaves no schedule. */
static bool has_window_closed(void)
{
    return ((gp_scheduled_has_begun() && !gp_scheduled_capture()) || gp_analysis_has_finished()) &&
           !gp_sigterm_is_caught();
}

gpuprof_status gp_workers_save(const gpuprof_report *report, const gp_job *job, const char *pattern)
{
    if (follows_children && !gp_used_contexts_had_any())
        return GPUPROF_OK;

    char *path = pattern ? choose_name(job, pattern) : NULL;
    if (pattern && !path)
        return gp_out_of_memory();

    gpuprof_status status = path ? gp_report_save(report, path) : GPUPROF_OK;
    if (status != GPUPROF_OK)
        gp_workers_note_failure(gp_error_message());

    bool is_in_file = path && status == GPUPROF_OK && !gp_file_is_stream(path);
    if (!is_in_file || gp_report_is_saved_as_csv(path))
        (void)gp_report_save(report, entry_of(getpid(), ".json").path);
    if (is_in_file)
        announce(path);
    if (has_window_closed())
        create(getpid(), ".closed", "");
    free(path);
    return status;
}
