/* The settings, injected failures, the lock and the clock. */
#include "machine.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>

typedef struct failure {
    char function[80];
    int code;
    uint64_t first;
    uint64_t last;
    atomic_uint_fast64_t calls;
} failure;

sim_settings sim;
const sim_observer *_Atomic sim_hooks;
atomic_bool sim_forked;
atomic_bool sim_is_attached;
atomic_bool sim_tracing_kernels;
atomic_bool sim_tracing_transfers;

static pthread_mutex_t machine_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t monotonic_origin;
static failure failures[8];
static size_t failure_count;
static uint64_t failing_call;
static atomic_uint_fast64_t cupti_calls;

static const char *text(const char *name, const char *otherwise)
{
    char variable[64];

    snprintf(variable, sizeof variable, "GPUPROF_SIM_%s", name);
    const char *value = getenv(variable);
    return value ? value : otherwise;
}

static uint64_t number(const char *name)
{
    return strtoull(text(name, "0"), NULL, 10);
}

static int version(const char *name)
{
    char *dot;
    long major = strtol(text(name, "13.0"), &dot, 10);

    return (int)(1000 * major + (*dot ? 10 * strtol(dot + 1, NULL, 10) : 0));
}

/* function=code[@first[-last]], separated by commas */
static void read_failures(const char *list)
{
    for (failure_count = 0; *list; failure_count++) {
        const char *equals = strchr(list, '=');
        char *end;

        if (!equals || failure_count == COUNT_OF(failures))
            sim_misuse("GPUPROF_SIM_FAIL", "takes up to 8 of function=code[@first[-last]]");
        failure *next = &failures[failure_count];
        snprintf(next->function, sizeof next->function, "%.*s", (int)(equals - list), list);
        next->code = (int)strtol(equals + 1, &end, 10);
        next->first = *end == '@' ? strtoull(end + 1, &end, 10) : 1;
        next->last = *end == '-' ? strtoull(end + 1, &end, 10) : UINT64_MAX;
        next->calls = 0;
        list = end + (*end == ',');
    }
}

static void read_settings(void)
{
    sim = (sim_settings){
        .cupti = version("CUPTI"),
        .driver = version("DRIVER"),
        .init_error = (int)number("INIT_ERROR"),
        .launch_error = (int)number("LAUNCH_ERROR"),
        .module_error = (int)number("MODULE_ERROR"),
        .counters_error = (int)number("COUNTERS_ERROR"),
        .free_memory = number("FREE_MEMORY"),
        .drop_every = number("DROP_EVERY"),
        .zero_every = number("ZERO_EVERY"),
        .buffer_records = number("BUFFER_RECORDS"),
        .yields = number("YIELDS"),
        .launch_us = number("LAUNCH_US"),
        .sample_capacity = number("SAMPLE_CAPACITY"),
        .drift = number("DRIFT"),
        .extra_hits = number("EXTRA_HITS"),
        .push_delay = number("PUSH_DELAY"),
        .disable_us = number("DISABLE_US"),
        .devices = text("DEVICES", "H100"),
        .faulting_kernel = text("FAULTING_KERNEL", ""),
        .parent_kernel = text("PARENT_KERNEL", ""),
        .subscriber = text("SUBSCRIBER", ""),
        .limits = text("LIMITS", ""),
    };
    read_failures(text("FAIL", ""));
    failing_call = number("FAIL_NTH");
    cupti_calls = 0;
}

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void after_fork(void)
{
    sim_forked = sim_device_count > 0;
    pthread_mutex_init(&machine_lock, NULL);
}

__attribute__((constructor)) static void power_on(void)
{
    monotonic_origin = read_clock(CLOCK_REALTIME) - read_clock(CLOCK_MONOTONIC);
    read_settings();
    pthread_atfork(NULL, NULL, after_fork);
}

void sim_set(const char *name, const char *value)
{
    char variable[64];
    SIM_LOCKED;

    snprintf(variable, sizeof variable, "GPUPROF_SIM_%s", name);
    if (value)
        setenv(variable, value, 1);
    else
        unsetenv(variable);
    read_settings();
}

uint64_t sim_cupti_calls(void)
{
    return cupti_calls;
}

int sim_injected(const char *function)
{
    for (size_t i = 0; i < failure_count; i++) {
        if (strcmp(failures[i].function, function) != 0)
            continue;
        uint64_t call = ++failures[i].calls;
        if (call >= failures[i].first && call <= failures[i].last)
            return failures[i].code;
    }
    return 0;
}

int sim_injected_in_cupti(const char *function)
{
    uint64_t call = atomic_fetch_add_explicit(&cupti_calls, 1, memory_order_relaxed) + 1;

    if (call != failing_call)
        return sim_injected(function);
    fprintf(stderr, "stand-in: call %llu, %s, fails\n", (unsigned long long)call, function);
    return CUPTI_ERROR_UNKNOWN;
}

void sim_misuse(const char *function, const char *what)
{
    fprintf(stderr, "stand-in: misuse of %s: %s\n", function, what);
    abort();
}

void *sim_allocate(size_t size)
{
    void *memory = calloc(1, size);

    if (!memory)
        sim_misuse("calloc", "out of memory");
    return memory;
}

/* Makes room for one more item, in an array that only this function has sized. */
void *sim_grow(void *items, size_t count, size_t item_size)
{
    if (count & (count - 1))
        return items;

    void *grown = realloc(items, MAX(2 * count, 1) * item_size);
    if (!grown)
        sim_misuse("realloc", "out of memory");
    return grown;
}

uint64_t sim_hash(const char *text)
{
    uint64_t hash = 14695981039346656037U;

    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 1099511628211U;
    return hash;
}

uint64_t sim_now(void)
{
    return monotonic_origin + read_clock(CLOCK_MONOTONIC);
}

void sim_wait_until(uint64_t time)
{
    for (uint64_t now = sim_now(); now < time; now = sim_now()) {
        uint64_t left = time - now;
        if (left > 50000)
            nanosleep(&(struct timespec){(time_t)(left / 1000000000), (long)(left % 1000000000)},
                      NULL);
    }
}

int sim_lock(void)
{
    return pthread_mutex_lock(&machine_lock);
}

void sim_unlock(const int *token)
{
    (void)token;
    pthread_mutex_unlock(&machine_lock);
}
