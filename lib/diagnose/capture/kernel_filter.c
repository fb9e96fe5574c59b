/* A kernel filter that matched nothing. Every pattern that is offered instead has been tried. */
#include "base/spelling.h"
#include "diagnose/capture/capture_check.h"
#include "diagnose/capture/suggestions.h"
#include "select/kernel_id.h"
#include "select/pattern.h"
#include "select/syntax.h"

static const char *const base_names[GP_NAME_BASES] = {"function", "demangled", "mangled"};

/* What is offered is a value of "kernels", or with `id` that kernel id with another name. */
typedef struct advice {
    gp_capture_check *check;
    const gp_kernel_id *id;
} advice;

static gp_name_base base_in_use(const gp_capture_check *check)
{
    return (gp_name_base)check->observed->criteria->kernel_name_base;
}

static gp_pattern *compile(gp_capture_check *check, const char *text)
{
    gp_pattern *pattern;

    check->out_of_memory |= gp_pattern_new(text, &pattern) == GPUPROF_ERROR_OUT_OF_MEMORY;
    return pattern;
}

/* A kernel whose launches all failed counts once: a pattern that names it is not at fault. */
static uint64_t count_matches(gp_capture_check *check, const char *text, gp_name_base base)
{
    const gp_observed *observed = check->observed;
    gp_pattern *pattern = compile(check, text);
    uint64_t launches = 0;

    for (size_t i = 0; pattern && i < observed->symbol_count; i++) {
        const gp_symbol *symbol = observed->symbols[i];
        if (gp_pattern_matches_symbol(pattern, symbol, base))
            launches += GP_MAX(observed->symbol_launches[i], 1);
    }
    gp_pattern_free(pattern);
    return launches;
}

/* Offers the pattern if it matches, and clears it either way. */
static bool offer(const advice *self, const char *reason, gp_text *pattern, gp_name_base base)
{
    gp_capture_check *check = self->check;
    gp_text *fix = &check->builder.fix;
    uint64_t launches = count_matches(check, gp_text_string(pattern), base);

    check->out_of_memory |= pattern->failed;
    if (launches) {
        if (self->id)
            gp_say(fix, "%s kernel_id=\"%s:%s:%s:%s\"", reason,
                   gp_kernel_id_part(self->id, GP_ID_CONTEXT),
                   gp_kernel_id_part(self->id, GP_ID_STREAM), gp_text_string(pattern),
                   gp_kernel_id_part(self->id, GP_ID_INVOCATION));
        else
            gp_say(fix, "%s kernels=\"%s\"", reason, gp_text_string(pattern));
        if (base != base_in_use(check))
            gp_say(fix, "with kernel_name_base=\"%s\"", base_names[base]);
        gp_text_printf(fix, " (%s).", gp_launches(launches).text);
    }
    gp_text_clear(pattern);
    return launches > 0;
}

static bool offer_between(const advice *self, const char *reason, const char *before,
                          const char *text, const char *after, gp_name_base base)
{
    gp_text pattern = {0};

    gp_text_printf(&pattern, "%s%s%s", before, text, after);
    return offer(self, reason, &pattern, base);
}

static bool offer_name(const advice *self, const char *reason, const char *name)
{
    gp_text pattern = {0};

    gp_pattern_escape(&pattern, name);
    return offer(self, reason, &pattern, GP_NAME_FUNCTION);
}

/* What a person meant by a pattern: the function's name, without what surrounds it. */
static void find_stem(const char *pattern, char *stem, size_t size)
{
    const char *at =
        pattern + (gp_starts_with(pattern, GP_REGEX_PREFIX) ? strlen(GP_REGEX_PREFIX) : 0);
    size_t length = 0;

    for (int depth = 0; *at; at++) {
        depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
        if (depth == 0 && (*at == ':' || (*at == ' ' && at[1])))
            length = 0;
        else if (depth == 0 && !strchr("*?^$.\\>) ", *at) && length + 1 < size)
            stem[length++] = *at;
    }
    stem[length] = '\0';
}

static bool offer_for_signature(const advice *self, const char *pattern, const char *stem)
{
    if (!strpbrk(pattern, "<(:") || gp_starts_with(pattern, GP_REGEX_PREFIX) ||
        !offer_name(self,
                    "By default a name has no namespace, template arguments or parameters. Try",
                    stem))
        return false;

    if (!offer_between(self, "For that variant alone, use", "", pattern, "", GP_NAME_DEMANGLED))
        offer_between(self, "For that variant alone, use", "*", pattern, "*", GP_NAME_DEMANGLED);
    return true;
}

static bool offer_correction(const advice *self, const char *pattern, const char *stem)
{
    gp_name_base in_use = base_in_use(self->check);

    if (offer_for_signature(self, pattern, stem))
        return true;
    for (gp_name_base base = 0; base < GP_NAME_BASES; base++) {
        if (offer_between(self, "It matches another form of the name. Try", "", pattern, "", base))
            return true;
    }
    return offer_between(self, "A pattern must match the whole name. Try", "*", pattern, "*",
                         in_use) ||
           (strpbrk(pattern, "|^$+.\\") &&
            offer_between(self, "A regular expression needs its prefix. Try", GP_REGEX_PREFIX,
                          pattern, "", in_use));
}

static void advise(gp_capture_check *check, const char *pattern, const gp_kernel_id *id)
{
    const advice *self = &(advice){check, id};
    const gp_observed *observed = check->observed;
    gp_finding_builder *builder = &check->builder;
    char stem[256];
    gp_suggestions nearest = {.wanted = stem};

    find_stem(pattern, stem, sizeof stem);
    for (size_t i = 0; i < observed->symbol_count; i++)
        gp_suggestions_offer(&nearest, observed->symbols[i]->names[GP_NAME_FUNCTION], NULL);
    for (size_t i = 0; i < nearest.count; i++) {
        uint64_t launches = 0;
        for (size_t j = 0; j < observed->symbol_count; j++) {
            const gp_symbol *symbol = observed->symbols[j];
            if (strcmp(symbol->names[GP_NAME_FUNCTION], nearest.items[i].name) == 0)
                launches += observed->symbol_launches[j];
        }
        gp_say(&builder->evidence, "%s%s (%s)%s", i ? "" : "Nearest: ", nearest.items[i].name,
               gp_launches(launches).text, i + 1 < nearest.count ? "," : ".");
    }

    if (offer_correction(self, pattern, stem))
        return;
    if (strchr(stem, ','))
        gp_say(&builder->fix, "A pattern is not split at commas: give a list.");
    if (!gp_suggestions_is_close(&nearest) || !offer_name(self, "Try", nearest.items[0].name))
        gp_say(&builder->fix, "Profile once without the filter to see all the names.");
}

static bool matches(gp_capture_check *check, const char *text, const gp_symbol *symbol)
{
    gp_pattern *pattern = compile(check, text);
    bool is_match = pattern && gp_pattern_matches_symbol(pattern, symbol, base_in_use(check));

    gp_pattern_free(pattern);
    return is_match;
}

static bool matches_any(gp_capture_check *check, const gp_words *patterns, const gp_symbol *symbol)
{
    for (size_t i = 0; i < patterns->count; i++) {
        if (matches(check, patterns->items[i], symbol))
            return true;
    }
    return false;
}

static void say_none_matched(gp_capture_check *check, const char *option, const gp_words *values)
{
    gp_text *message = &check->builder.message;

    gp_say(message, "0 of %s matched", gp_launches(check->counts->seen).text);
    gp_say_option(message, option, values);
    gp_text_add(message, ".");
}

/* For the kernels that "kernels" and "exclude_kernels" let through. False if it is innocent. */
static bool blame_id(gp_capture_check *check, const gp_kernel_id *id, bool names_one)
{
    const char *name = gp_kernel_id_name(id);
    gp_finding_builder *builder = &check->builder;

    if (names_one && !*gp_kernel_id_part(id, GP_ID_CONTEXT) &&
        !*gp_kernel_id_part(id, GP_ID_STREAM))
        return false;
    say_none_matched(check, "kernel_id", &check->observed->criteria->kernel_id);
    if (names_one) {
        gp_say(&builder->evidence,
               "Its kernels were launched, but not in that context and stream.");
        gp_say(&builder->fix, "Leave the first two parts empty. Each launch of the report then "
                              "has the number of its stream.");
    } else if (count_matches(check, name, base_in_use(check))) {
        gp_say(&builder->evidence,
               "kernels or exclude_kernels leaves out the kernels that it names.");
        gp_say(&builder->fix, "Drop one of the options. A launch must pass them all.");
    } else {
        advise(check, name, id);
    }
    return true;
}

static bool blame_names(gp_capture_check *check, const gp_kernel_id *id)
{
    const gp_criteria *criteria = check->observed->criteria;
    const gp_observed *observed = check->observed;
    gp_finding_builder *builder = &check->builder;
    const gp_symbol *excluded = NULL;
    bool some_pass = false;

    for (size_t i = 0; i < observed->symbol_count; i++) {
        const gp_symbol *symbol = observed->symbols[i];
        if (criteria->kernels.count && !matches_any(check, &criteria->kernels, symbol))
            continue;
        if (matches_any(check, &criteria->exclude_kernels, symbol))
            excluded = excluded ? excluded : symbol;
        else if (!id || !*gp_kernel_id_name(id) || matches(check, gp_kernel_id_name(id), symbol))
            return id && blame_id(check, id, true);
        else
            some_pass = true;
    }

    if (some_pass)
        return blame_id(check, id, false);
    if (excluded) {
        gp_say_option(&builder->message, "exclude_kernels", &criteria->exclude_kernels);
        gp_say(&builder->message, "left none of %s.", gp_launches(check->counts->seen).text);
        gp_say(&builder->evidence, "The first that it left out is %s.",
               excluded->names[base_in_use(check)]);
        gp_say(&builder->fix, "Narrow or drop it. An exclusion wins over kernels.");
    } else {
        say_none_matched(check, "kernels", &criteria->kernels);
        for (size_t i = 0; i < GP_MIN(criteria->kernels.count, GP_MAX_SUGGESTIONS); i++)
            advise(check, criteria->kernels.items[i], NULL);
    }
    return true;
}

bool gp_blame_kernel_filter(gp_capture_check *check)
{
    const gp_words *ids = &check->observed->criteria->kernel_id;
    gp_kernel_id *id = NULL;

    check->out_of_memory |= ids->count && gp_kernel_id_new(ids->items[0], &id) != GPUPROF_OK;

    bool is_to_blame = blame_names(check, id);
    if (is_to_blame)
        gp_capture_check_file(check, GPUPROF_CAUSE_KERNEL_FILTER, GPUPROF_SEVERITY_ERROR);
    gp_kernel_id_free(id);
    return is_to_blame;
}

void gp_check_kernel_filter(gp_capture_check *check)
{
    const gp_words *patterns = &check->observed->criteria->kernels;

    for (size_t i = 0; patterns->count > 1 && i < patterns->count; i++) {
        if (count_matches(check, patterns->items[i], base_in_use(check)))
            continue;
        gp_say(&check->builder.message, "The kernel pattern \"%s\" matched no launch.",
               patterns->items[i]);
        advise(check, patterns->items[i], NULL);
        gp_capture_check_file(check, GPUPROF_CAUSE_KERNEL_FILTER, GPUPROF_SEVERITY_WARNING);
    }
}
