#include "options/options.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/spelling.h"
#include "base/text.h"
#include "metrics/engine.h"
#include "options/option_table.h"

#define BLANKS " \t\r\n"

enum {
    MAX_VALUE_BYTES = 1 << 20,
    MAX_ITEMS = 4096,
};

static const char *or_empty(const char *string)
{
    return string ? string : "";
}

static const char *choices_of(const gp_option_row *row)
{
    return row->list_choices ? row->list_choices() : or_empty(row->choices);
}

gpuprof_option gp_option_describe(size_t index)
{
    const gp_option_row *row = &gp_option_rows[index];

    return (gpuprof_option){
        .name = row->name,
        .default_value = or_empty(row->default_value),
        .choices = choices_of(row),
        .help = row->help,
        .type = row->type,
    };
}

static bool repeats(const gp_option_row *row)
{
    return row->type == GPUPROF_OPTION_LIST || row->type == GPUPROF_OPTION_PATTERNS;
}

static bool has_number(const gp_option_row *row)
{
    return row->parse || !(repeats(row) || row->type == GPUPROF_OPTION_TEXT);
}

static const gp_option_row *find_row(const char *name)
{
    gp_nearest nearest = {.wanted = name};

    for (size_t i = 0; i < GP_OPTION_COUNT; i++) {
        if (gp_same_word(gp_option_rows[i].name, name))
            return &gp_option_rows[i];
        gp_nearest_offer(&nearest, gp_option_rows[i].name);
    }
    gp_error_set(GPUPROF_CAUSE_NONE, "There is no option \"%.200s\". The nearest is \"%s\".", name,
                 nearest.best);
    return NULL;
}

/* `choices` is separated by commas. */
static gpuprof_status parse_choice(const char *name, const char *choices, const char *text,
                                   uint64_t *number)
{
    char words[8][16];
    gp_nearest nearest = {.wanted = text};
    const char *rest = choices;

    for (*number = 0; *rest && *number < GP_COUNT_OF(words); ++*number) {
        size_t length = strcspn(rest, ",");
        snprintf(words[*number], sizeof words[0], "%.*s", (int)length, rest);
        if (gp_same_word(words[*number], text))
            return GPUPROF_OK;
        gp_nearest_offer(&nearest, words[*number]);
        rest += length + (rest[length] == ',');
    }
    return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                   "%s takes one of %s, but got \"%.200s\". The nearest is \"%s\".", name, choices,
                   text, nearest.best);
}

gpuprof_status gp_parse_flag(const char *name, const char *text, uint64_t *number)
{
    gpuprof_status status = parse_choice(name, "off,on,false,true,no,yes,0,1", text, number);

    *number %= 2;
    return status;
}

gpuprof_status gp_parse_count(const char *name, const char *text, uint64_t *number)
{
    char *end;

    errno = 0;
    *number = strtoull(text, &end, 10);
    if (*text >= '0' && *text <= '9' && !*end && errno == 0)
        return GPUPROF_OK;
    return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                   "%s takes a whole number, 0 or more, but got \"%.200s\".", name, text);
}

static gpuprof_status parse_number(const gp_option_row *row, const char *text, uint64_t *number)
{
    if (row->parse)
        return row->parse(text, number);
    if (row->type == GPUPROF_OPTION_NUMBER)
        return gp_parse_count(row->name, text, number);
    if (row->type == GPUPROF_OPTION_CHOICE)
        return parse_choice(row->name, choices_of(row), text, number);
    return gp_parse_flag(row->name, text, number);
}

/* Blanks separate items, except around the dash of a span such as "4 - 7". */
static bool add_list(const char *value, gp_words *items)
{
    char *closed_up = malloc(strlen(value) + 1);
    size_t length = 0;

    if (!closed_up)
        return false;
    while (*value) {
        size_t blanks = strspn(value, BLANKS);
        if (blanks && value[blanks] != '-' && !(length && closed_up[length - 1] == '-'))
            closed_up[length++] = ' ';
        value += blanks;
        if (*value)
            closed_up[length++] = *value++;
    }
    closed_up[length] = '\0';

    bool added = gp_words_split(items, closed_up, GP_LIST_SEPARATORS);
    free(closed_up);
    return added;
}

/* Blanks and commas around a word are an accident. In a pattern or a path they may be meant. */
static bool add_items(const gp_option_row *row, const char *value, gp_words *items)
{
    if (row->type == GPUPROF_OPTION_LIST)
        return row->split ? row->split(value, items) : add_list(value, items);
    if (has_number(row))
        value += strspn(value, BLANKS ",");
    if (!*value)
        return true;
    if (!gp_words_add(items, value))
        return false;

    char *word = items->items[items->count - 1];
    for (size_t length = strlen(word); has_number(row) && strchr(BLANKS ",", word[length - 1]);)
        word[--length] = '\0';
    return true;
}

static gpuprof_status append(const gp_option_row *row, const char *value, gp_words *items)
{
    size_t before = items->count;
    gpuprof_status status = GPUPROF_OK;
    uint64_t number;

    if (strnlen(value, MAX_VALUE_BYTES + 1) > MAX_VALUE_BYTES)
        return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                       "The value of %s is over the limit of 1 MiB.", row->name);
    if (!add_items(row, value, items))
        status = gp_out_of_memory();
    else if (items->count > MAX_ITEMS)
        status = gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT, "%s takes at most %d items.", row->name,
                         MAX_ITEMS);

    for (size_t i = before; status == GPUPROF_OK && i < items->count; i++) {
        status = has_number(row) ? parse_number(row, items->items[i], &number)
                                 : row->check(items->items[i]);
    }
    if (status != GPUPROF_OK)
        gp_words_truncate(items, before);
    return status;
}

/* Takes `items` over, or clears them. */
static gpuprof_status replace_if(gpuprof_status status, gp_words *values, gp_words *items)
{
    if (status == GPUPROF_OK) {
        gp_words_clear(values);
        *values = *items;
    } else {
        gp_words_clear(items);
    }
    return status;
}

gpuprof_status gp_options_set(gp_options *options, const char *name, const char *value)
{
    const gp_option_row *row = find_row(name);
    gp_words items = {0};

    if (!row)
        return GPUPROF_ERROR_INVALID_ARGUMENT;
    return replace_if(append(row, value, &items), &options->values[row - gp_option_rows], &items);
}

gpuprof_status gp_options_add(gp_options *options, const char *name, const char *value)
{
    const gp_option_row *row = find_row(name);

    if (!row)
        return GPUPROF_ERROR_INVALID_ARGUMENT;
    if (!repeats(row))
        return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT, "%s takes one value, so set it instead.",
                       row->name);
    return append(row, value, &options->values[row - gp_option_rows]);
}

/* The reverse of parse_number(), for a flag, a number or a choice. */
static void spell_number(const gp_option_row *row, uint64_t number, gp_text *text)
{
    if (row->type == GPUPROF_OPTION_NUMBER) {
        gp_text_printf(text, "%" PRIu64, number);
        return;
    }

    const char *choice = row->type == GPUPROF_OPTION_FLAG ? "off,on" : choices_of(row);
    for (; number && strchr(choice, ','); number--)
        choice += strcspn(choice, ",") + 1;
    gp_text_add_bytes(text, choice, strcspn(choice, ","));
}

gpuprof_status gp_option_normalize(const char *name, const char *value, gp_text *text)
{
    const gp_option_row *row = find_row(name);
    gp_words items = {0};
    uint64_t number;

    if (!row)
        return GPUPROF_ERROR_INVALID_ARGUMENT;
    if (repeats(row) || row->type == GPUPROF_OPTION_TEXT) {
        gp_text_add(text, value);
        return GPUPROF_OK;
    }

    gpuprof_status status = append(row, value, &items);
    if (items.count && parse_number(row, items.items[0], &number) == GPUPROF_OK)
        spell_number(row, number, text);
    gp_words_clear(&items);
    return status;
}

static gpuprof_status read_variable(const gp_option_row *row, gp_words *items, bool *is_set)
{
    char variable[64] = "GPUPROF_";
    gp_words lines = {0};

    for (size_t i = 0, length = strlen(variable); row->name[i]; i++)
        variable[length + i] = gp_upper(row->name[i]);
    const char *value = secure_getenv(variable);
    *is_set = value && *value;
    if (!*is_set)
        return GPUPROF_OK;

    const char *separators = row->type == GPUPROF_OPTION_PATTERNS ? "\r\n" : "";
    gpuprof_status status =
        gp_words_split(&lines, value, separators) ? GPUPROF_OK : gp_out_of_memory();
    for (size_t i = 0; status == GPUPROF_OK && i < lines.count; i++)
        status = append(row, lines.items[i], items);
    gp_words_clear(&lines);
    if (status != GPUPROF_OK)
        gp_error_set(gp_error_cause(), "%s: %s", variable, gp_error_message());
    return status;
}

gpuprof_status gp_options_read_environment(gp_options *options, bool *any)
{
    gp_options read = {0};
    bool is_set[GP_OPTION_COUNT] = {0};
    gpuprof_status status = GPUPROF_OK;

    *any = false;
    for (size_t i = 0; status == GPUPROF_OK && i < GP_OPTION_COUNT; i++)
        status = read_variable(&gp_option_rows[i], &read.values[i], &is_set[i]);
    for (size_t i = 0; i < GP_OPTION_COUNT; i++) {
        if (is_set[i])
            replace_if(status, &options->values[i], &read.values[i]);
        *any |= is_set[i];
    }
    return status;
}

gpuprof_status gp_options_resolve(const gp_options *options, gp_settings *settings)
{
    *settings = (gp_settings){.chosen_mode = GP_NO_CHOICE};
    for (size_t i = 0; i < GP_OPTION_COUNT; i++) {
        const gp_option_row *row = &gp_option_rows[i];
        const gp_words *values = &options->values[i];
        const char *text = values->count ? values->items[0] : row->default_value;
        void *field = (char *)settings + row->offset;

        if (!has_number(row))
            *(gp_words *)field = *values;
        else if (text)
            parse_number(row, text, field);
    }

    if (settings->extrapolate) {
        settings->sample_size = settings->criteria.per_kernel_limit;
        settings->criteria.per_kernel_limit = 0;
    }

    bool needs_counters = gp_metrics_need_counters(&settings->metrics);
    if (settings->chosen_mode != GP_NO_CHOICE)
        settings->mode = &gp_modes[settings->chosen_mode];
    else if (settings->source_counts)
        settings->mode = gp_mode_for_source();
    else if (settings->sample_interval_ns)
        settings->mode = gp_mode_for(GP_SAMPLED_COUNTERS);
    else
        settings->mode = gp_mode_for(needs_counters ? GP_EXACT_COUNTERS : GP_NO_COUNTERS);

    if (settings->source_counts && !settings->mode->samples_pcs) {
        return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                       "source_counts belongs to mode=source, and the mode is %s. Leave one out.",
                       settings->mode->name);
    }
    if (settings->mode->samples_pcs && needs_counters) {
        return gp_fail_because(GPUPROF_ERROR_INVALID_ARGUMENT, GPUPROF_CAUSE_UNKNOWN_METRIC,
                               "These metrics need the counters, which source mode uses for its "
                               "samples. Capture the metrics and the source lines one after the "
                               "other.");
    }
    if (settings->mode->counters == GP_NO_COUNTERS && needs_counters) {
        return gp_fail_because(GPUPROF_ERROR_INVALID_ARGUMENT, GPUPROF_CAUSE_UNKNOWN_METRIC,
                               "These metrics need counters, and mode=%s reads none. Leave mode "
                               "unset, or choose exact or sampled.",
                               settings->mode->name);
    }

    /*
     * Exact counters have a use for the duration alone: they time kernels as Nsight Compute does.
     */
    if (settings->mode->counters == GP_SAMPLED_COUNTERS && settings->metrics.count &&
        !needs_counters)
        settings->mode = gp_mode_for(GP_NO_COUNTERS);
    return GPUPROF_OK;
}

bool gp_options_has(const gp_options *options, const char *name)
{
    const gp_option_row *row = find_row(name);

    return row && options->values[row - gp_option_rows].count;
}

bool gp_options_copy(gp_options *copy, const gp_options *options)
{
    bool copied = true;

    for (size_t i = 0; i < GP_OPTION_COUNT; i++) {
        for (size_t item = 0; copied && item < options->values[i].count; item++)
            copied = gp_words_add(&copy->values[i], options->values[i].items[item]);
    }
    return copied;
}

uint64_t gp_default_max_wait_ns(void)
{
    gp_settings defaults;

    gp_options_resolve(&(gp_options){0}, &defaults);
    return defaults.max_wait_ns;
}

static bool record(gpuprof_report *report, const char *name, const char *value)
{
    gpuprof_setting setting = {.size = sizeof setting, .name = name, .value = value};

    return gp_report_keep(report, &setting.value) && gp_array_push(&report->settings, setting);
}

bool gp_options_record(const gp_options *options, gpuprof_report *report)
{
    bool recorded = true;

    for (size_t i = 0; recorded && i < GP_OPTION_COUNT; i++) {
        const gp_option_row *row = &gp_option_rows[i];
        const gp_words *values = &options->values[i];
        gp_text joined = {0};

        for (size_t item = 0; recorded && item < values->count; item++) {
            if (row->type == GPUPROF_OPTION_PATTERNS) {
                recorded = record(report, row->name, values->items[item]);
            } else {
                gp_text_separate(&joined, ",");
                gp_text_add(&joined, values->items[item]);
            }
        }
        recorded &=
            !joined.failed && (!joined.count || record(report, row->name, gp_text_string(&joined)));
        gp_text_clear(&joined);
    }
    return recorded;
}

void gp_options_clear(gp_options *options)
{
    for (size_t i = 0; i < GP_OPTION_COUNT; i++)
        gp_words_clear(&options->values[i]);
}
