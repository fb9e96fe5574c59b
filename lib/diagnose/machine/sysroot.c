#include "diagnose/machine/sysroot.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/proc.h"
#include "base/spelling.h"

typedef struct full_path {
    char text[PATH_MAX];
} full_path;

static full_path below_root(const char *path)
{
    const char *root = secure_getenv("GPUPROF_SYSROOT");
    full_path full;

    snprintf(full.text, sizeof full.text, "%s%s", root ? root : "", path);
    return full;
}

bool gp_sysroot_allows(const char *path, int mode)
{
    return access(below_root(path).text, mode) == 0;
}

bool gp_sysroot_read(const char *path, char *contents, size_t size)
{
    size_t length = gp_proc_read(below_root(path).text, contents, size);

    length -= length && contents[length - 1] == '\n';
    contents[length] = '\0';
    return length > 0;
}

bool gp_sysroot_mentions(const char *path, const char *part)
{
    FILE *file = fopen(below_root(path).text, "re");
    char line[PATH_MAX];
    bool found = false;

    if (!file)
        return false;
    while (!found && fgets(line, sizeof line, file))
        found = strstr(line, part) != NULL;
    fclose(file);
    return found;
}

DIR *gp_sysroot_list(const char *path)
{
    return opendir(below_root(path).text);
}

const char *gp_sysroot_field(const char *contents, const char *name)
{
    size_t length = strlen(name);

    for (const char *line = contents; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (gp_starts_with(line, name) && line[length] == ':')
            return line + length + 1;
    }
    return NULL;
}
