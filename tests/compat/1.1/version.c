/* The version macros: they agree with each other, and serve in #if and in a string literal. */
#undef NDEBUG
#include <assert.h>
#include <stdio.h>
#include <string.h>

#include <gpuprof/gpuprof.h>

#if GPUPROF_VERSION_MAJOR != 1 || GPUPROF_VERSION_MINOR < 1 || GPUPROF_VERSION_NUMBER < 10100
#error "This program needs gpuprof 1.1."
#endif

#if GPUPROF_VERSION_NUMBER != \
    GPUPROF_VERSION_MAJOR * 10000 + GPUPROF_VERSION_MINOR * 100 + GPUPROF_VERSION_PATCH
#error "GPUPROF_VERSION_NUMBER differs from its parts."
#endif

int main(void)
{
    char text[32];

    snprintf(text, sizeof text, "gpuprof %d.%d.%d", GPUPROF_VERSION_MAJOR, GPUPROF_VERSION_MINOR,
             GPUPROF_VERSION_PATCH);
    assert(strcmp(text, "gpuprof " GPUPROF_VERSION_STRING) == 0);
    return 0;
}
