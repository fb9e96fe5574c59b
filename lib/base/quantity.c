#include "base/quantity.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/array.h"

static const struct scale {
    const char *unit;
    const char *symbols[7]; /* each a thousand times the one before */
} scales[] = {
    {"ns", {"ns", "µs", "ms", "s"}},
    {"byte", {"B", "kB", "MB", "GB", "TB", "PB"}},
    {"byte/s", {"B/s", "kB/s", "MB/s", "GB/s", "TB/s", "PB/s"}},
    {"flop", {"FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP"}},
    {"flop/s", {"FLOP/s", "kFLOP/s", "MFLOP/s", "GFLOP/s", "TFLOP/s", "PFLOP/s"}},
    {"", {"", "k", "M", "G", "T", "P"}},
};

static const struct scale *scale_of(const char *unit)
{
    const struct scale *scale = scales;

    while (*scale->unit && strcmp(scale->unit, unit) != 0)
        scale++;
    return scale;
}

bool gp_unit_has_symbol(const char *unit)
{
    return *scale_of(unit)->unit || strcmp(unit, "%") == 0;
}

static bool is_among(const char *const *words, const char *word, size_t length)
{
    for (; *words; words++) {
        if (length && strlen(*words) == length && memcmp(*words, word, length) == 0)
            return true;
    }
    return false;
}

bool gp_is_unit(const char *word, size_t length)
{
    /* Those that messages spell out by themselves. */
    static const char *const others[] = {"us", "KiB", "MiB", "GiB", "bytes", "calls", NULL};

    for (size_t i = 0; i < GP_COUNT_OF(scales); i++) {
        if (is_among(scales[i].symbols, word, length))
            return true;
    }
    return is_among(others, word, length);
}

void gp_quantity_add(gp_text *text, double value, const char *unit)
{
    const char *const *symbols = scale_of(unit)->symbols;
    bool percent = strcmp(unit, "%") == 0;
    size_t step = 0;

    for (; !percent && fabs(value) >= 999.5 && symbols[step + 1]; step++)
        value /= 1000;

    double size = fabs(value);
    if (size >= 1e6 || (!percent && size > 0 && size < 0.1))
        gp_text_printf(text, "%.3g", value);
    else if (percent)
        gp_text_printf(text, "%.*f", size >= 0.05 && size < 0.95, value);
    else if (!step && value == floor(value))
        gp_text_printf(text, "%.0f", value);
    else
        gp_text_printf(text, "%.*f", (size < 99.95) + (size < 9.995), value);
    gp_text_printf(text, "%s%s", percent ? "%" : *symbols[step] ? " " : "", symbols[step]);
}

void gp_count_add(gp_text *text, uint64_t count)
{
    uint64_t place = 1;

    while (count / place >= 1000)
        place *= 1000;
    gp_text_printf(text, "%" PRIu64, count / place);
    while (place /= 1000)
        gp_text_printf(text, ",%03" PRIu64, count / place % 1000);
}

void gp_count_add_of(gp_text *text, uint64_t count, const char *one, const char *many)
{
    gp_count_add(text, count);
    gp_text_printf(text, " %s", count == 1 ? one : many);
}

gp_amount gp_amount_of(double value, const char *unit)
{
    gp_amount amount;
    gp_text text = {0};

    gp_quantity_add(&text, value, unit);
    snprintf(amount.text, sizeof amount.text, "%s", gp_text_string(&text));
    gp_text_clear(&text);
    return amount;
}
