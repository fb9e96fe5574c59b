#include "cuda/buffers.h"

#include <pthread.h>

#include "base/array.h"
#include "base/clock.h"

typedef struct loan {
    uint8_t *buffer;
    uint64_t since_ns; /* UINT64_MAX once it is written off */
} loan;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GP_ARRAY(loan) loans;
static uint8_t *spares[4];
static size_t spare_count;

uint8_t *gp_buffer_lend(void)
{
    pthread_mutex_lock(&lock);
    uint8_t *buffer = spare_count ? spares[--spare_count] : malloc(GP_BUFFER_BYTES);
    if (buffer && !gp_array_push(&loans, (loan){buffer, gp_clock_now()})) {
        free(buffer);
        buffer = NULL;
    }
    pthread_mutex_unlock(&lock);
    return buffer;
}

/* The count of loans if it is not among them. */
static size_t index_of(const uint8_t *buffer)
{
    size_t index = 0;

    while (index < loans.count && loans.items[index].buffer != buffer)
        index++;
    return index;
}

bool gp_buffer_is_ours(const uint8_t *buffer)
{
    pthread_mutex_lock(&lock);
    bool is_ours = index_of(buffer) < loans.count;
    pthread_mutex_unlock(&lock);
    return is_ours;
}

void gp_buffer_take_back(uint8_t *buffer, bool is_reusable)
{
    pthread_mutex_lock(&lock);
    size_t index = index_of(buffer);
    loans.items[index] = loans.items[--loans.count];
    if (is_reusable && spare_count < GP_COUNT_OF(spares))
        spares[spare_count++] = buffer;
    else if (is_reusable)
        free(buffer);
    pthread_mutex_unlock(&lock);
}

uint64_t gp_buffers_lent_since(void)
{
    uint64_t since_ns = UINT64_MAX;

    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < loans.count; i++)
        since_ns = GP_MIN(since_ns, loans.items[i].since_ns);
    pthread_mutex_unlock(&lock);
    return since_ns;
}

void gp_buffers_write_off(void)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < loans.count; i++)
        loans.items[i].since_ns = UINT64_MAX;
    pthread_mutex_unlock(&lock);
}

void gp_buffers_free_spares(void)
{
    pthread_mutex_lock(&lock);
    while (spare_count)
        free(spares[--spare_count]);
    pthread_mutex_unlock(&lock);
}
