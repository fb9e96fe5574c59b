#include "base/proc.h"

#include <fcntl.h>
#include <stdio.h>

size_t gp_proc_read(const char *path, char *text, size_t size)
{
    FILE *file = fopen(path, "re");
    size_t length = 0;

    if (file) {
        length = fread(text, 1, size - 1, file);
        fclose(file);
    }
    text[length] = '\0';
    return length;
}

int gp_proc_open_memory(void)
{
    return open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
}
