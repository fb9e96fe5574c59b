/* Looks for another process that may hold the GPU's counters. */
#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "diagnose/machine/evidence.h"
#include "diagnose/machine/sysroot.h"

#define PAUSE_DCGM "Pause DCGM with `dcgmi profile --pause`; `dcgmi profile --resume` undoes that."

static const struct {
    const char *name;
    const char *release;
} counter_users[] = {
    {"nv-hostengine", PAUSE_DCGM},
    {"dcgm-exporter",
     "Stop DCGM's exporter while you profile, or take the DCGM_FI_PROF_* fields "
     "out of its list. If it uses a host engine, `dcgmi profile --pause` is enough."},
    {"dynolog", "Pause it with `dyno dcgm-pause`; `dyno dcgm-resume` undoes that."},
    {"ncu", "Wait for Nsight Compute to finish, or end it."},
};

static bool next_process(DIR *folder, gp_process *process)
{
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        char path[32];

        *process = (gp_process){.pid = (int)strtol(entry->d_name, NULL, 10)};
        snprintf(path, sizeof path, "/proc/%d/comm", process->pid);
        if (process->pid > 0 && process->pid != getpid() &&
            gp_sysroot_read(path, process->name, sizeof process->name))
            return true;
    }
    return false;
}

/* 0 if it cannot be read. */
static long parent_of(int pid)
{
    char path[32];
    char status[512];

    snprintf(path, sizeof path, "/proc/%d/status", pid);
    gp_sysroot_read(path, status, sizeof status);

    const char *parent = gp_sysroot_field(status, "PPid");
    return parent ? strtol(parent, NULL, 10) : 0;
}

static bool has_loaded(int pid, const char *library)
{
    char path[32];

    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    return gp_sysroot_mentions(path, library);
}

static gp_process find_process(bool (*is_wanted)(gp_process *))
{
    DIR *folder = gp_sysroot_list("/proc");
    gp_process process;
    bool found = false;

    while (!found && next_process(folder, &process))
        found = is_wanted(&process);
    if (folder)
        closedir(folder);
    return found ? process : (gp_process){0};
}

static bool is_known_user(gp_process *process)
{
    for (size_t i = 0; i < GP_COUNT_OF(counter_users); i++) {
        if (strcmp(process->name, counter_users[i].name) == 0)
            process->release = counter_users[i].release;
    }
    return process->release != NULL;
}

/* Our own children are passed over: a forked worker has our libraries mapped without using them. */
static bool may_count(gp_process *process)
{
    return has_loaded(process->pid, "/libnvperf_") && parent_of(process->pid) != getpid();
}

/* A launcher such as torchrun has the libraries too, but no context, which is what maps this. */
static bool may_count_in_context(gp_process *process)
{
    return may_count(process) && has_loaded(process->pid, "/dev/nvidia-uvm");
}

/* The ranks of a job have one parent, and ask for counters at the same time. */
static bool may_count_as_sibling(gp_process *process)
{
    return parent_of(process->pid) == getppid() && may_count_in_context(process);
}

gp_process gp_evidence_holder(void)
{
    static bool (*const likeliest_first[])(gp_process *) = {is_known_user, may_count_as_sibling,
                                                            may_count_in_context, may_count};
    gp_process holder = {0};

    for (size_t i = 0; !holder.pid && i < GP_COUNT_OF(likeliest_first); i++)
        holder = find_process(likeliest_first[i]);
    return holder;
}
