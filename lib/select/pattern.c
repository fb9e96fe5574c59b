#include "select/pattern.h"

#include "base/spelling.h"
#include "select/demangle/ncu_name.h"
#include "select/lookahead.h"
#include "select/regex.h"
#include "select/selector.h"

#define GLOB_CHARACTERS "*?[\\"

struct gp_pattern {
    char *name; /* a name that is spelled like this matches, glob or not; NULL for a regex */
    gp_automaton automaton;
    bool has_automaton;
};

/* Adds the regex that means what `glob` does. As in a shell, a [ with no ] stands for itself. */
static void translate_glob(gp_text *regex, const char *glob)
{
    bool sets_close = true;

    gp_text_add(regex, "^");
    for (const char *at = glob; *at; at++) {
        if (*at == '[' && sets_close) {
            bool opposite = at[1] == '!' || at[1] == '^';
            const char *members = at + 1 + opposite;
            const char *end = gp_regex_set_end(members);
            sets_close = end != NULL;
            if (end) {
                gp_text_printf(regex, "[%s%.*s]", opposite ? "^" : "", (int)(end - members),
                               members);
                at = end;
                continue;
            }
        }
        if (*at == '*' || *at == '?') {
            gp_text_add(regex, *at == '*' ? ".*" : ".");
            continue;
        }
        at += at[0] == '\\' && at[1];
        if (strchr(GLOB_CHARACTERS ".+(){|^$", *at))
            gp_text_add(regex, "\\");
        gp_text_add_bytes(regex, at, 1);
    }
    gp_text_add(regex, "$");
}

/* Text that is no valid glob, such as a pasted "[N-1]", is still a name. False without memory. */
static bool compile_glob(gp_pattern *pattern, const char *glob)
{
    gp_syntax_error error = {0};
    gp_text regex = {0};

    translate_glob(&regex, glob);
    pattern->has_automaton =
        !regex.failed && gp_regex_compile(gp_text_string(&regex), &pattern->automaton, &error);
    gp_text_clear(&regex);
    return pattern->has_automaton || error.problem;
}

static bool compile(gp_pattern *pattern, const char *text, gp_syntax_error *error)
{
    if (!gp_syntax_check_length(text, error))
        return false;
    if (gp_starts_with(text, GP_REGEX_PREFIX)) {
        pattern->has_automaton = true;
        return gp_regex_compile(text + strlen(GP_REGEX_PREFIX), &pattern->automaton, error);
    }
    pattern->name = strdup(text);
    return pattern->name && (!strpbrk(text, GLOB_CHARACTERS) || compile_glob(pattern, text));
}

gpuprof_status gp_pattern_new(const char *text, gp_pattern **pattern)
{
    gp_syntax_error error = {0};

    *pattern = calloc(1, sizeof **pattern);
    if (*pattern && compile(*pattern, text, &error))
        return GPUPROF_OK;
    gp_pattern_free(*pattern);
    *pattern = NULL;
    return gp_syntax_fail("kernel pattern", text, &error);
}

void gp_pattern_free(gp_pattern *pattern)
{
    if (!pattern)
        return;
    gp_automaton_clear(&pattern->automaton);
    free(pattern->name);
    free(pattern);
}

bool gp_pattern_matches(gp_pattern *pattern, const char *name)
{
    return (pattern->name && strcmp(pattern->name, name) == 0) ||
           (pattern->has_automaton && gp_automaton_search(&pattern->automaton, name));
}

gp_spellings gp_spellings_of(const gp_symbol *symbol, gp_name_base base)
{
    return (gp_spellings){symbol->names[base], base == GP_NAME_DEMANGLED
                                                   ? gp_ncu_name(symbol->names[GP_NAME_MANGLED])
                                                   : NULL};
}

void gp_spellings_clear(gp_spellings *spellings)
{
    free(spellings->ncu);
    spellings->ncu = NULL;
}

bool gp_pattern_matches_kernel(gp_pattern *pattern, const gp_spellings *spellings)
{
    const char *names[] = {spellings->ours, spellings->ncu};
    bool matches = false;

    for (size_t i = 0; i < GP_COUNT_OF(names); i++) {
        if (!names[i])
            continue;
        if (gp_pattern_matches(pattern, names[i]))
            matches = true;
        else if (pattern->automaton.looks_ahead &&
                 gp_lookahead_search(&pattern->automaton, names[i], true))
            return false;
    }
    return matches;
}

bool gp_pattern_matches_symbol(gp_pattern *pattern, const gp_symbol *symbol, gp_name_base base)
{
    gp_spellings spellings = gp_spellings_of(symbol, base);
    bool matches = gp_pattern_matches_kernel(pattern, &spellings);

    gp_spellings_clear(&spellings);
    return matches;
}

void gp_pattern_escape(gp_text *text, const char *name)
{
    gp_syntax_escape(text, name, GLOB_CHARACTERS);
}

gpuprof_status gp_check_kernel_pattern(const char *pattern)
{
    gp_pattern *compiled;
    gpuprof_status status = gp_pattern_new(pattern, &compiled);

    gp_pattern_free(compiled);
    return status;
}
