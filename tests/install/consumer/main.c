/* A program outside the checkout. It calls into the library, and prints the versions. */
#include <stdio.h>

#include <gpuprof/gpuprof.h>

int main(void)
{
    gpuprof_profiler *profiler;

    if (gpuprof_profiler_new(&profiler) != GPUPROF_OK) {
        fprintf(stderr, "%s\n", gpuprof_error_message());
        return 1;
    }
    gpuprof_profiler_free(profiler);
    printf("headers %s, library %s\n", GPUPROF_VERSION_STRING, gpuprof_version());
    return 0;
}
