/* Times and spans of numbers, as people type them into options. */
#ifndef GP_OPTIONS_QUANTITIES_H
#define GP_OPTIONS_QUANTITIES_H

#include <stdbool.h>
#include <stdint.h>

#include <gpuprof/status.h>

/* False unless it is a time from `least_ns` to `most_ns`. A bare number counts `bare_unit_ns`. */
bool gp_parse_time(const char *text, double bare_unit_ns, double least_ns, double most_ns,
                   uint64_t *nanoseconds);

/* For an option whose bare number is in seconds. It takes from 1 ms to a year. */
gpuprof_status gp_parse_seconds(const char *option, const char *text, bool may_be_zero,
                                uint64_t *nanoseconds);

#define GP_ENDLESS UINT64_MAX

typedef struct gp_number_span {
    uint64_t first;
    uint64_t last;
} gp_number_span;

/* Reads "4", "4-7", or "4-", whose `last` is GP_ENDLESS. */
bool gp_parse_span(const char *item, gp_number_span *span);

#endif
