/* A kernel filter that matched nothing. Every pattern that is offered instead has been tried. */
#include "base/spelling.h"
#include "diagnose/capture/capture_check.h"
#include "diagnose/capture/suggestions.h"
#include "select/pattern.h"
#include "select/syntax.h"

static const char *const base_names[GP_NAME_BASES] = {"function", "demangled", "mangled"};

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
        if (gp_pattern_matches(pattern, symbol->names[base]))
            launches += GP_MAX(observed->symbol_launches[i], 1);
    }
    gp_pattern_free(pattern);
    return launches;
}

/* Offers the pattern if it matches, and clears it either way. */
static bool offer(gp_capture_check *check, const char *reason, gp_text *pattern, gp_name_base base)
{
    gp_text *fix = &check->builder.fix;
    uint64_t launches = count_matches(check, gp_text_string(pattern), base);

    check->out_of_memory |= pattern->failed;
    if (launches) {
        gp_say(fix, "%s kernels=\"%s\"", reason, gp_text_string(pattern));
        if (base != base_in_use(check))
            gp_say(fix, "with kernel_name_base=\"%s\"", base_names[base]);
        gp_text_printf(fix, " (%s).", gp_launches(launches).text);
    }
    gp_text_clear(pattern);
    return launches > 0;
}

static bool offer_between(gp_capture_check *check, const char *reason, const char *before,
                          const char *text, const char *after, gp_name_base base)
{
    gp_text pattern = {0};

    gp_text_printf(&pattern, "%s%s%s", before, text, after);
    return offer(check, reason, &pattern, base);
}

static bool offer_name(gp_capture_check *check, const char *reason, const char *name)
{
    gp_text pattern = {0};

    gp_pattern_escape(&pattern, name);
    return offer(check, reason, &pattern, GP_NAME_FUNCTION);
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

static bool offer_for_signature(gp_capture_check *check, const char *pattern, const char *stem)
{
    if (!strpbrk(pattern, "<(:") || gp_starts_with(pattern, GP_REGEX_PREFIX) ||
        !offer_name(check,
                    "By default a name has no namespace, template arguments or parameters. Try",
                    stem))
        return false;

    if (!offer_between(check, "For that variant alone, use", "", pattern, "", GP_NAME_DEMANGLED))
        offer_between(check, "For that variant alone, use", "*", pattern, "*", GP_NAME_DEMANGLED);
    return true;
}

static bool offer_correction(gp_capture_check *check, const char *pattern, const char *stem)
{
    gp_name_base in_use = base_in_use(check);

    if (offer_for_signature(check, pattern, stem))
        return true;
    for (gp_name_base base = 0; base < GP_NAME_BASES; base++) {
        if (offer_between(check, "It matches another form of the name. Try", "", pattern, "", base))
            return true;
    }
    return offer_between(check, "A pattern must match the whole name. Try", "*", pattern, "*",
                         in_use) ||
           (strpbrk(pattern, "|^$+.\\") &&
            offer_between(check, "A regular expression needs its prefix. Try", GP_REGEX_PREFIX,
                          pattern, "", in_use));
}

static void advise(gp_capture_check *check, const char *pattern)
{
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

    if (offer_correction(check, pattern, stem))
        return;
    if (strchr(stem, ','))
        gp_say(&builder->fix, "A pattern is not split at commas: give a list.");
    if (!gp_suggestions_is_close(&nearest) || !offer_name(check, "Try", nearest.items[0].name))
        gp_say(&builder->fix, "Profile once without the filter to see all the names.");
}

static bool matches_any(gp_capture_check *check, const gp_words *patterns, const gp_symbol *symbol)
{
    bool matches = false;

    for (size_t i = 0; !matches && i < patterns->count; i++) {
        gp_pattern *pattern = compile(check, patterns->items[i]);
        matches = pattern && gp_pattern_matches(pattern, symbol->names[base_in_use(check)]);
        gp_pattern_free(pattern);
    }
    return matches;
}

bool gp_blame_kernel_filter(gp_capture_check *check)
{
    const gp_criteria *criteria = check->observed->criteria;
    const gp_observed *observed = check->observed;
    gp_finding_builder *builder = &check->builder;
    const gp_symbol *excluded = NULL;

    for (size_t i = 0; i < observed->symbol_count; i++) {
        const gp_symbol *symbol = observed->symbols[i];
        if (criteria->kernels.count && !matches_any(check, &criteria->kernels, symbol))
            continue;
        if (!matches_any(check, &criteria->exclude_kernels, symbol))
            return false;
        excluded = excluded ? excluded : symbol;
    }

    if (excluded) {
        gp_say_option(&builder->message, "exclude_kernels", &criteria->exclude_kernels);
        gp_say(&builder->message, "left none of %s.", gp_launches(check->counts->seen).text);
        gp_say(&builder->evidence, "The first that it left out is %s.",
               excluded->names[base_in_use(check)]);
        gp_say(&builder->fix, "Narrow or drop it. An exclusion wins over kernels.");
    } else {
        gp_say(&builder->message, "0 of %s matched", gp_launches(check->counts->seen).text);
        gp_say_option(&builder->message, "kernels", &criteria->kernels);
        gp_text_add(&builder->message, ".");
        for (size_t i = 0; i < GP_MIN(criteria->kernels.count, GP_MAX_SUGGESTIONS); i++)
            advise(check, criteria->kernels.items[i]);
    }
    gp_capture_check_file(check, GPUPROF_CAUSE_KERNEL_FILTER, GPUPROF_SEVERITY_ERROR);
    return true;
}

void gp_check_kernel_filter(gp_capture_check *check)
{
    const gp_words *patterns = &check->observed->criteria->kernels;

    for (size_t i = 0; patterns->count > 1 && i < patterns->count; i++) {
        if (count_matches(check, patterns->items[i], base_in_use(check)))
            continue;
        gp_say(&check->builder.message, "The kernel pattern \"%s\" matched no launch.",
               patterns->items[i]);
        advise(check, patterns->items[i]);
        gp_capture_check_file(check, GPUPROF_CAUSE_KERNEL_FILTER, GPUPROF_SEVERITY_WARNING);
    }
}
