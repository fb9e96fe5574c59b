/*
 * The handler only wakes a thread of ours, so the report is saved whatever the program's threads
 * are stuck in.
 */
#include "session/sigterm.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alarm.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "cuda/hooks.h"
#include "session/profiler.h"

#define LONGEST_SAVE_NS (20 * GP_SECOND)
#define LONGEST_STANDSTILL_NS (5 * GP_SECOND)

static sem_t wake;
static atomic_bool has_thread;
static atomic_bool is_caught;
static void (*_Atomic afterwards)(void);

static uint64_t die(void *unused)
{
    sigset_t only;

    (void)unused;
    (void)signal(SIGTERM, SIG_DFL);
    sigemptyset(&only);
    sigaddset(&only, SIGTERM);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    (void)raise(SIGTERM);

    /* The program has put a handler of its own in place just now. */
    _exit(128 + SIGTERM);
}

static void *await_signal(void *unused)
{
    while (sem_wait(&wake) != 0)
        continue;

    gp_alarm *deadline = gp_alarm_new(die, NULL);
    if (deadline) {
        gp_alarm_set(deadline, gp_clock_now() + LONGEST_SAVE_NS);
        gp_profiler_close_window();

        void (*then)(void) = afterwards;
        if (then)
            then();
    }
    die(NULL);
    return unused;
}

/* A program that sends the signal to itself does not expect that call to return. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    int error = errno;

    (void)number, (void)context;
    if (!atomic_exchange(&is_caught, true))
        sem_post(&wake);
    if (info->si_pid == getpid() && !afterwards && !gp_hooks_in_call())
        gp_clock_sleep(LONGEST_STANDSTILL_NS);
    errno = error;
}

bool gp_sigterm_is_caught(void)
{
    return is_caught;
}

static void await_death_if_caught(void)
{
    while (is_caught)
        pause();
}

static void in_child(void)
{
    struct sigaction current;

    if (sigaction(SIGTERM, NULL, &current) == 0 && current.sa_sigaction == on_signal)
        (void)signal(SIGTERM, SIG_DFL);
    has_thread = is_caught = false;
    afterwards = (void (*)(void))NULL;
}

static void add_handlers(void)
{
    pthread_atfork(NULL, NULL, in_child);
    (void)atexit(await_death_if_caught);
}

static bool start_thread(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_t thread;

    pthread_once(&once, add_handlers);
    if (atomic_exchange(&has_thread, true))
        return true;
    sem_init(&wake, 0, 0);
    has_thread = gp_thread_start(&thread, await_signal, NULL);
    if (has_thread)
        pthread_detach(thread);
    return has_thread;
}

/* As the first process of a container, the program would not have died of the signal. */
gpuprof_status gp_catch_sigterm(void (*then)(void))
{
    struct sigaction ours = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigaction current;

    await_death_if_caught();
    afterwards = then;
    if (getpid() == 1 || sigaction(SIGTERM, NULL, &current) != 0 || current.sa_handler != SIG_DFL)
        return GPUPROF_OK;
    if (!start_thread())
        return gp_out_of_memory();
    sigaction(SIGTERM, &ours, NULL);
    return GPUPROF_OK;
}
