#include "collect/exact/replay_room.h"

#include <limits.h>
#include <stdio.h>

#include "base/array.h"
#include "base/spelling.h"
#include "diagnose/machine/sysroot.h"

/* Where a version of cgroups keeps a group's limits, and what the group uses. */
typedef struct cgroup_layout {
    const char *controller; /* as /proc/self/cgroup lists it */
    const char *mount;
    struct {
        const char *file;
        const char *label;
    } limits[2];
    const char *kept[2]; /* lines of memory.stat for memory that the kernel cannot just drop */
} cgroup_layout;

/*
 * Past memory.high a process is throttled nearly to a halt. Version 1's hierarchical limit also
 * covers the ancestors that a container does not see.
 */
static const cgroup_layout layouts[] = {
    {"", "/sys/fs/cgroup", {{"memory.max", ""}, {"memory.high", ""}}, {"anon ", "shmem "}},
    {"memory",
     "/sys/fs/cgroup/memory",
     {{"memory.limit_in_bytes", ""}, {"memory.stat", "hierarchical_memory_limit "}},
     {"total_rss ", "total_shmem "}},
};

static const char *next_line(const char *line)
{
    const char *end = strchr(line, '\n');

    return end ? end + 1 : NULL;
}

/* The number after `label` on a line of the file, or else `missing`. */
static uint64_t read_number(const char *folder, const char *file, const char *label,
                            uint64_t missing)
{
    char path[PATH_MAX];
    char contents[4096];

    if (snprintf(path, sizeof path, "%s/%s", folder, file) >= (int)sizeof path)
        return missing;
    gp_sysroot_read(path, contents, sizeof contents);
    for (const char *line = contents; line; line = next_line(line)) {
        if (gp_starts_with(line, label)) {
            const char *digits = line + strlen(label);
            char *end;
            uint64_t number = strtoull(digits, &end, 10);
            return end == digits ? missing : number;
        }
    }
    return missing;
}

static uint64_t free_in_group(const cgroup_layout *layout, const char *folder)
{
    uint64_t bytes = UINT64_MAX;

    for (size_t i = 0; i < GP_COUNT_OF(layout->limits); i++) {
        uint64_t limit =
            read_number(folder, layout->limits[i].file, layout->limits[i].label, UINT64_MAX);
        bytes = GP_MIN(bytes, limit);
    }
    for (size_t i = 0; bytes != UINT64_MAX && i < GP_COUNT_OF(layout->kept); i++) {
        uint64_t used = read_number(folder, "memory.stat", layout->kept[i], 0);
        bytes -= GP_MIN(used, bytes);
    }
    return bytes;
}

/* The path in the line "id:controllers:path" that lists the controller; empty if none does. */
static const char *group_of(const char *groups, const char *controller)
{
    size_t length = strlen(controller);

    for (const char *line = groups; line; line = next_line(line)) {
        const char *item = line + strcspn(line, ":\n");
        bool is_listed = false;

        if (*item != ':')
            continue;
        do {
            item++;
            is_listed |= strcspn(item, ",:\n") == length && gp_starts_with(item, controller);
            item += strcspn(item, ",:\n");
        } while (*item == ',');
        if (is_listed && *item == ':')
            return item + 1;
    }
    return "";
}

/* The limit of every ancestor holds too. A container may see its own group as the root. */
static uint64_t free_in_groups(const cgroup_layout *layout, const char *groups)
{
    const char *group = group_of(groups, layout->controller);
    uint64_t bytes = UINT64_MAX;
    char folder[PATH_MAX];

    snprintf(folder, sizeof folder, "%s%.*s", layout->mount, (int)strcspn(group, "\n"), group);
    for (;;) {
        uint64_t in_group = free_in_group(layout, folder);
        char *slash = strrchr(folder + strlen(layout->mount), '/');

        bytes = GP_MIN(bytes, in_group);
        if (!slash)
            return bytes;
        *slash = '\0';
    }
}

static uint64_t free_on_host(void)
{
    uint64_t kilobytes = read_number("/proc", "meminfo", "MemAvailable:", UINT64_MAX);
    uint64_t bytes = kilobytes == UINT64_MAX ? UINT64_MAX : kilobytes << 10;
    char groups[4096];

    gp_sysroot_read("/proc/self/cgroup", groups, sizeof groups);
    for (size_t i = 0; i < GP_COUNT_OF(layouts); i++) {
        uint64_t in_groups = free_in_groups(&layouts[i], groups);
        bytes = GP_MIN(bytes, in_groups);
    }
    return bytes;
}

/* With 60 MB free on the device, a replay was seen to hang. */
#define LEAST_FREE_BYTES (UINT64_C(128) << 20)

bool gp_replay_has_room(const gp_context *context)
{
    uint64_t free_bytes;
    uint64_t total_bytes;

    if (!gp_context_memory(context, &free_bytes, &total_bytes))
        return true;

    uint64_t used = total_bytes - free_bytes;
    if (free_bytes < LEAST_FREE_BYTES)
        return false;
    return used <= free_bytes || used - free_bytes <= free_on_host();
}
