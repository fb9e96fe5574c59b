#include "session/children.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "session/workers.h"

/* The driver starts it for the first context. Unlike the driver's files, no fork inherits it. */
#define CONTEXT_THREAD "cuda-EvtHandlr"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static gp_thread found;

typedef struct process_visit {
    int pid;
    gp_thread main;
    bool has_context;
} process_visit;

static void visit_process(int pid);

/* The kernel lists children by the thread that started them. */
static void visit_thread(void *data, const gp_thread *thread)
{
    process_visit *process = data;
    char path[64];
    char child[16];

    if (thread->id == process->pid)
        process->main = *thread;
    process->has_context |= strcmp(thread->name, CONTEXT_THREAD) == 0;

    snprintf(path, sizeof path, "/proc/%d/task/%d/children", process->pid, thread->id);
    FILE *children = fopen(path, "re");
    while (children && !found.id && fscanf(children, "%15s", child) == 1)
        visit_process((int)strtol(child, NULL, 10));
    if (children)
        fclose(children);
}

static void visit_process(int pid)
{
    process_visit process = {.pid = pid};

    gp_threads_visit(pid, visit_thread, &process);
    if (process.has_context && pid != getpid() && !gp_workers_include(pid)) {
        found = process.main;
        gp_workers_note_missed(pid);
    }
}

bool gp_children_exist(void)
{
    siginfo_t unused;

    return waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void gp_children_forget(void)
{
    pthread_mutex_lock(&lock);
    found = (gp_thread){0};
    pthread_mutex_unlock(&lock);
}

void gp_children_look(void)
{
    pthread_mutex_lock(&lock);
    if (!found.id && gp_children_exist())
        visit_process(getpid());
    pthread_mutex_unlock(&lock);
}

gp_thread gp_children_found(void)
{
    pthread_mutex_lock(&lock);
    gp_thread child = found;
    pthread_mutex_unlock(&lock);
    return child;
}
