#include "base/thread.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/proc.h"
#include "base/spelling.h"

#define OUR_NAME "libgpuprof"

gp_spawning gp_thread_spawning_begin(void)
{
    gp_spawning before = {0};
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before.blocked);
    prctl(PR_GET_NAME, before.name);
    prctl(PR_SET_NAME, OUR_NAME);
    return before;
}

void gp_thread_spawning_end(const gp_spawning *before)
{
    prctl(PR_SET_NAME, before->name);
    pthread_sigmask(SIG_SETMASK, &before->blocked, NULL);
}

bool gp_thread_start(pthread_t *thread, void *(*run)(void *), void *data)
{
    gp_spawning before = gp_thread_spawning_begin();
    bool started = pthread_create(thread, NULL, run, data) == 0;

    gp_thread_spawning_end(&before);
    return started;
}

void gp_thread_condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;

    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

int gp_thread_id(void)
{
    return (int)syscall(SYS_gettid);
}

/*
 * The expression is Linux's number for a thread's CPU clock. pthread_getcpuclockid() gives the
 * same, but must not be asked about a thread that may have ended.
 */
bool gp_thread_read_cpu_time(int id, uint64_t *nanoseconds)
{
    struct timespec time = {0};
    bool is_read = clock_gettime((clockid_t)(~(unsigned)id << 3 | 6), &time) == 0;

    *nanoseconds = (uint64_t)time.tv_sec * GP_SECOND + (uint64_t)time.tv_nsec;
    return is_read;
}

/* The beginning of one of a thread's files in /proc. False once the thread has ended. */
static bool read_proc(int process, int id, const char *name, char *text, size_t size)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", process, id, name);
    return gp_proc_read(path, text, size) > 0;
}

bool gp_thread_is_runnable(int id)
{
    char text[64]; /* it begins "ID (NAME) STATE", and numbers follow */

    if (!read_proc(getpid(), id, "stat", text, sizeof text))
        return false;

    const char *name_end = strrchr(text, ')');
    return name_end && (gp_starts_with(name_end, ") R") || gp_starts_with(name_end, ") D"));
}

static bool read_name(int process, gp_thread *thread)
{
    bool is_read = read_proc(process, thread->id, "comm", thread->name, sizeof thread->name);

    thread->name[strcspn(thread->name, "\n")] = '\0';
    return is_read;
}

bool gp_threads_visit(int process, void (*visit)(void *data, const gp_thread *thread), void *data)
{
    char path[32];

    snprintf(path, sizeof path, "/proc/%d/task", process);

    DIR *folder = opendir(path);
    if (!folder)
        return false;
    for (struct dirent *entry; (entry = readdir(folder));) {
        gp_thread thread = {.id = (int)strtol(entry->d_name, NULL, 10)};
        if (thread.id > 0 && read_name(process, &thread))
            visit(data, &thread);
    }
    closedir(folder);
    return true;
}

/* The driver's are "cuda-EvtHandlr", and "cuda" with eleven hexadecimal digits. */
static bool is_drivers(const char *name)
{
    return strcmp(name, "cuda-EvtHandlr") == 0 ||
           (gp_starts_with(name, "cuda") && strspn(name + 4, "0123456789abcdef") == 11);
}

bool gp_thread_is_another(const gp_thread *thread)
{
    return thread->id != gp_thread_id() && strcmp(thread->name, OUR_NAME) != 0 &&
           !is_drivers(thread->name);
}

static void note_another(void *found, const gp_thread *thread)
{
    *(bool *)found |= gp_thread_is_another(thread);
}

bool gp_threads_have_another(void)
{
    bool found = false;

    return !gp_threads_visit(getpid(), note_another, &found) || found;
}
