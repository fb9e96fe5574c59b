#include "scenario.h"

#include <malloc.h>
#include <unistd.h>

/* The older function counts in ints, which is enough here. */
#if !__GLIBC_PREREQ(2, 33)
#define mallinfo2 mallinfo
#endif

size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

program gpu;
const char *mode;
gpuprof_profiler *profiler;
atomic_ulong launches;
atomic_bool quitting;

static atomic_ulong launch_limit;

long heap_bytes(void)
{
    if (__sanitizer_get_current_allocated_bytes)
        return (long)__sanitizer_get_current_allocated_bytes();

    struct mallinfo2 heap = mallinfo2();
    return (long)heap.uordblks + (long)heap.hblkhd;
}

void launch_many(unsigned long count)
{
    for (unsigned long i = 0; i < count; i++)
        REQUIRE(program_launch(&gpu, (int)(i % 2), 1, NULL) == 0);
}

gpuprof_accounting stop(void)
{
    gpuprof_report *report;

    OK(gpuprof_profiler_stop(profiler, &report));
    gpuprof_accounting counts = checked_accounting(report);
    gpuprof_report_free(report);
    return counts;
}

long growth_of(void (*once)(void), unsigned long count, const char *noun)
{
    REQUIRE(count > 0);
    for (int i = 0; i < 3; i++)
        once();

    long before = heap_bytes();
    for (unsigned long i = 0; i < count; i++)
        once();
    long growth = (heap_bytes() - before) / (long)count;

    printf("each of %lu %s left %ld bytes\n", count, noun, growth);
    return growth;
}

void *launch_until_told(void *unused)
{
    void *stream = program_join(&gpu);
    gpuprof_progress progress = {.size = sizeof progress};

    (void)unused;
    while (!quitting) {
        if (launches >= launch_limit) {
            usleep(2000);
            continue;
        }
        OK(gpuprof_range_begin("worker"));
        REQUIRE(program_launch(&gpu, 0, 1, stream) == 0);
        OK(gpuprof_range_end());
        OK(gpuprof_profiler_progress(profiler, &progress));
        launches++;
        usleep(20);
    }
    program_leave(stream);
    return NULL;
}

void let_threads_launch(void)
{
    unsigned long enough = launches + LAUNCHES_PER_TURN;

    launch_limit = enough + 4 * LAUNCHES_PER_TURN;
    while (launches < enough)
        usleep(20);
}

void start_threads(pthread_t *threads)
{
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, launch_until_told, NULL) == 0);
}

void join_threads(const pthread_t *threads)
{
    quitting = true;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}
