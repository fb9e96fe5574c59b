#include "options/quantities.h"

#include <math.h>

#include "base/array.h"
#include "base/spelling.h"
#include "base/text.h"

#define YEAR_NS (365 * 86400e9)

bool gp_parse_time(const char *text, double bare_unit_ns, double least_ns, double most_ns,
                   uint64_t *nanoseconds)
{
    const struct {
        const char *name;
        double nanoseconds;
    } units[] = {{"", bare_unit_ns}, {"ns", 1},    {"us", 1e3}, {"µs", 1e3},   {"ms", 1e6},
                 {"s", 1e9},         {"sec", 1e9}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}};
    char *unit;
    double number = gp_parse_double(text, &unit);

    if (unit == text)
        return false;
    unit += strspn(unit, " ");
    for (size_t i = 0; i < GP_COUNT_OF(units); i++) {
        double time_ns = number * units[i].nanoseconds;
        if (gp_same_word(unit, units[i].name) && time_ns >= least_ns && time_ns <= most_ns) {
            *nanoseconds = (uint64_t)llround(time_ns);
            return true;
        }
    }
    return false;
}

gpuprof_status gp_parse_seconds(const char *option, const char *text, bool may_be_zero,
                                uint64_t *nanoseconds)
{
    if (gp_parse_time(text, 1e9, may_be_zero ? 0 : 1e6, YEAR_NS, nanoseconds))
        return GPUPROF_OK;
    return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                   "%s takes a time from %s to a year, such as \"2s\", \"500ms\" or \"5min\", but "
                   "got \"%.200s\".",
                   option, may_be_zero ? "0" : "1ms", text);
}

/* Reads digits, and steps past them. */
static bool read_number(const char **text, uint64_t *number)
{
    char *end;

    if (**text < '0' || **text > '9')
        return false;
    *number = strtoull(*text, &end, 10);
    *text = end;
    return *number != GP_ENDLESS;
}

bool gp_parse_span(const char *item, gp_number_span *span)
{
    if (!read_number(&item, &span->first))
        return false;
    span->last = *item ? GP_ENDLESS : span->first;
    if (*item && (*item++ != '-' || (*item && !read_number(&item, &span->last))))
        return false;
    return !*item && span->last >= span->first;
}
