/* Telling whether another thread has moved on. */
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/thread.h"
#include "check.h"
#include "cuda/callers.h"

static atomic_int id;
static atomic_bool is_spinning = true;
static sem_t release;

static void *spin_then_sleep(void *unused)
{
    prctl(PR_SET_NAME, "a) R (b) S");
    gp_callers_add_this_thread();
    id = gp_thread_id();
    while (is_spinning)
        continue;
    sem_wait(&release);
    return unused;
}

static uint64_t cpu_time(void)
{
    uint64_t nanoseconds;

    CHECK(gp_thread_read_cpu_time(id, &nanoseconds));
    return nanoseconds;
}

static bool has_ended(void)
{
    return !gp_thread_read_cpu_time(id, &(uint64_t){0});
}

static bool is_at_rest(void)
{
    return !gp_thread_is_runnable(id);
}

static bool comes_true(bool (*condition)(void))
{
    for (int tries = 0; tries < 10000 && !condition(); tries++)
        gp_clock_sleep(GP_MILLISECOND);
    return condition();
}

int main(void)
{
    pthread_t thread;

    sem_init(&release, 0, 0);
    REQUIRE(gp_thread_start(&thread, spin_then_sleep, NULL));
    while (!id)
        gp_clock_sleep(GP_MILLISECOND);

    for (int round = 0; round < 20; round++) {
        uint64_t before_ns = cpu_time();
        CHECK(gp_thread_is_runnable(id));
        (round % 2 ? gp_callers_let_run : gp_callers_let_any_run)();
        CHECK(cpu_time() - before_ns >= 100000);
    }

    is_spinning = false;
    CHECK(comes_true(is_at_rest));
    gp_callers_let_run();

    sem_post(&release);
    pthread_join(thread, NULL);
    CHECK(comes_true(has_ended));
    CHECK(is_at_rest());
    gp_callers_let_run();
    gp_callers_forget();
    return check_result();
}
