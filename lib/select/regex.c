#include "select/regex.h"

#include "base/spelling.h"

enum {
    MAX_NESTING = 100,
    MAX_COPIED_STEPS = 4096, /* what counted repeats may add to a program, all together */
    UNBOUNDED = -1,
};

typedef struct parser {
    const char *at;
    gp_automaton *program;
    gp_syntax_error *error;
    size_t nesting;
    size_t copied_steps;
} parser;

typedef struct character_class {
    const char *name;
    char letter;           /* of its escape, if it has one; the capital is its opposite */
    const char *intervals; /* the first and last character of each, in rising order */
} character_class;

static const character_class classes[] = {
    {"[:digit:]", 'd', "09"},
    {"[:word:]", 'w', "09AZ__az"},
    {"[:space:]", 's', "\t\r  "},
    {"[:alpha:]", 0, "AZaz"},
    {"[:alnum:]", 0, "09AZaz"},
    {"[:lower:]", 0, "az"},
    {"[:upper:]", 0, "AZ"},
    {"[:xdigit:]", 0, "09AFaf"},
    {"[:blank:]", 0, "\t\t  "},
    {"[:punct:]", 0, "!/:@[`{~"},
    {"[:graph:]", 0, "!~"},
    {"[:print:]", 0, " ~"},
    {"[:cntrl:]", 0, "\1\37\177\177"},
};

static const struct {
    const char *spelling;
    gp_step_kind kind;
} assertions[] = {
    {"^", GP_STEP_START},          {"\\A", GP_STEP_START}, {"$", GP_STEP_END},
    {"\\z", GP_STEP_END},          {"\\Z", GP_STEP_END},   {"\\b", GP_STEP_WORD_EDGE},
    {"\\B", GP_STEP_NO_WORD_EDGE},
};

static bool parse_alternatives(parser *p);

static bool accept(parser *p, const char *token)
{
    bool found = gp_starts_with(p->at, token);

    p->at += found ? strlen(token) : 0;
    return found;
}

static bool insert_step(parser *p, size_t index, gp_step step)
{
    if (!gp_array_reserve(&p->program->steps, 1))
        return false;

    gp_step *steps = p->program->steps.items;
    memmove(&steps[index + 1], &steps[index], (p->program->steps.count++ - index) * sizeof step);
    steps[index] = step;
    return true;
}

static bool add_step(parser *p, gp_step step)
{
    return gp_array_push(&p->program->steps, step);
}

static bool add_interval(parser *p, uint32_t first, uint32_t last)
{
    return gp_array_push(&p->program->intervals, (gp_interval){first, last});
}

static bool add_class(parser *p, const char *intervals, bool opposite)
{
    uint32_t gap = 0;

    for (const unsigned char *pair = (const unsigned char *)intervals; *pair; pair += 2) {
        if (!(opposite ? add_interval(p, gap, pair[0] - 1U) : add_interval(p, pair[0], pair[1])))
            return false;
        gap = pair[1] + 1U;
    }
    return !opposite || add_interval(p, gap, GP_LAST_CHARACTER);
}

static bool parse_character(parser *p, uint32_t *character)
{
    static const char control_letters[] = "tnvfr"; /* in the order of their codes */
    const char *start = p->at;
    bool escaped = accept(p, "\\");
    char letter = *p->at;

    if (!letter)
        return gp_syntax_reject(p->error, start, "Nothing follows the backslash. Write \\\\.");
    *character = gp_next_character(&p->at);
    if (!escaped || (gp_lower(letter) == gp_upper(letter) && !strchr(GP_DIGITS, letter)))
        return true;

    const char *control = strchr(control_letters, letter);
    if (control) {
        *character = '\t' + (uint32_t)(control - control_letters);
        return true;
    }
    if (letter == 'x' && strspn(p->at, GP_HEX_DIGITS) >= 2) {
        *character = (uint32_t)strtoul((char[]){p->at[0], p->at[1], '\0'}, NULL, 16);
        p->at += 2;
        return true;
    }
    return gp_syntax_reject(
        p->error, start,
        "Back-references and this escape are not supported. List the "
        "alternatives, or leave names out with exclude_kernels or nvtx_exclude.");
}

/* Adds the intervals of a character or a class, or in a set of a span such as a-z. */
static bool parse_member(parser *p, const char *set_end)
{
    const char *start = p->at;

    for (const character_class *class = classes; class < classes + GP_COUNT_OF(classes); class ++) {
        if (set_end && accept(p, class->name))
            return add_class(p, class->intervals, false);
        if (class->letter && start[0] == '\\' && gp_lower(start[1]) == class->letter) {
            p->at += 2;
            return add_class(p, class->intervals, start[1] != class->letter);
        }
    }
    if (set_end && gp_starts_with(start, "[:"))
        return gp_syntax_reject(p->error, start, "There is no such class. For a [, write \\[.");

    uint32_t first = 0;
    if (!parse_character(p, &first))
        return false;
    uint32_t last = first;
    if (set_end && p->at + 1 < set_end && accept(p, "-") && !parse_character(p, &last))
        return false;
    if (last < first)
        return gp_syntax_reject(p->error, start, "This span runs backwards. Swap its ends.");
    return add_interval(p, first, last);
}

const char *gp_regex_set_end(const char *members)
{
    const char *at = members + (*members == ']');

    for (; *at && *at != ']'; at++) {
        if (at[0] == '\\' && at[1]) {
            at++;
        } else if (gp_starts_with(at, "[:")) {
            const char *name_end = at + 2 + strspn(at + 2, "abcdefghijklmnopqrstuvwxyz");
            at = gp_starts_with(name_end, ":]") ? name_end + 1 : at;
        }
    }
    return *at ? at : NULL;
}

/* Whatever takes one character: a dot, a set, a class or the character itself. */
static bool parse_single(parser *p)
{
    const char *start = p->at;
    gp_step step = {GP_STEP_ONE_OF, .first_interval = (uint32_t)p->program->intervals.count};

    if (accept(p, ".")) {
        step.kind = GP_STEP_NONE_OF;
    } else if (accept(p, "[")) {
        step.kind = accept(p, "^") ? GP_STEP_NONE_OF : GP_STEP_ONE_OF;
        const char *end = gp_regex_set_end(p->at);
        if (!end)
            return gp_syntax_reject(p->error, start, "This [ is never closed. For a [, write \\[.");
        while (p->at < end) {
            if (!parse_member(p, end))
                return false;
        }
        p->at = end + 1;
    } else if (!parse_member(p, NULL)) {
        return false;
    }
    step.interval_count = (uint32_t)p->program->intervals.count - step.first_interval;
    return add_step(p, step);
}

/* Makes a lookahead of the steps from `first` on. */
static bool look_ahead(parser *p, size_t first, gp_step_kind kind)
{
    int32_t size = (int32_t)(p->program->steps.count - first);

    p->program->looks_ahead = true;
    return insert_step(p, first, (gp_step){kind, .jump = size + 2}) &&
           add_step(p, (gp_step){GP_STEP_AHEAD_END, .jump = -size});
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it. */
static bool parse_group(parser *p)
{
    const char *start = p->at++;
    size_t first = p->program->steps.count;
    bool is_negative = accept(p, "?!");
    bool is_lookahead = is_negative || accept(p, "?=");

    if (!is_lookahead && !accept(p, "?:") && *p->at == '?')
        return gp_syntax_reject(p->error, start,
                                "Lookbehind and other (? groups are not supported, but for "
                                "(?:...), (?=...), (?!...) and a leading (?i). To leave names out, "
                                "use exclude_kernels or nvtx_exclude.");
    if (++p->nesting > MAX_NESTING)
        return gp_syntax_reject(p->error, start, "Groups nest more than 100 deep. Use fewer.");
    if (!parse_alternatives(p))
        return false;
    p->nesting--;
    if (!accept(p, ")"))
        return gp_syntax_reject(p->error, start, "This ( is never closed. For a (, write \\(.");
    return !is_lookahead ||
           look_ahead(p, first, is_negative ? GP_STEP_UNLESS_AHEAD : GP_STEP_IF_AHEAD);
}

/* Reads a repeat and returns what follows it, or NULL. Other braces, as in {lambda, are text. */
static const char *read_repeat(const char *at, long *least, long *most)
{
    if (*at && strchr("*+?", *at)) {
        *least = *at == '+';
        *most = *at == '?' ? 1 : UNBOUNDED;
        return at + 1;
    }
    if (*at != '{')
        return NULL;

    const char *first = at + 1;
    size_t first_digits = strspn(first, GP_DIGITS);
    const char *second = first[first_digits] == ',' ? first + first_digits + 1 : first;
    size_t second_digits = strspn(second, GP_DIGITS);
    if (second[second_digits] != '}' || (!first_digits && !second_digits))
        return NULL;
    *least = first_digits ? strtol(first, NULL, 10) : 0;
    *most = second_digits ? strtol(second, NULL, 10) : UNBOUNDED;
    return second + second_digits + 1;
}

/* Repeats the steps from `start` on: x{2,4} becomes xxx?x?, and x{2,} becomes xx+. */
static bool repeat(parser *p, size_t start, long least, long most)
{
    gp_automaton *program = p->program;
    size_t size = program->steps.count - start;
    size_t copies = (size_t)(most == UNBOUNDED ? GP_MAX(least, 1) : most);

    if (most != UNBOUNDED && most < least)
        return gp_syntax_reject(p->error, p->at, "These counts run backwards. Swap them.");
    if (!copies) {
        program->steps.count = start;
        return true;
    }
    if (copies - 1 > (MAX_COPIED_STEPS - p->copied_steps) / GP_MAX(size, 1))
        return gp_syntax_reject(p->error, p->at,
                                "Counted repeats make it over 4,096 steps longer. Use * or +.");
    p->copied_steps += (copies - 1) * GP_MAX(size, 1);

    gp_step skip = {GP_STEP_FORK, .jump = (int32_t)size + 1};
    for (size_t copy = 1; copy < copies; copy++) {
        if (copy >= (size_t)least && !add_step(p, skip))
            return false;
        for (size_t i = 0; i < size; i++) {
            if (!add_step(p, program->steps.items[start + i]))
                return false;
        }
    }
    if (most == UNBOUNDED && !add_step(p, (gp_step){GP_STEP_FORK, .jump = -(int32_t)size}))
        return false;
    return least > 0 || insert_step(p, start, skip);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool parse_term(parser *p)
{
    size_t start = p->program->steps.count;
    long least = 0;
    long most = 0;

    for (size_t i = 0; i < GP_COUNT_OF(assertions); i++) {
        if (accept(p, assertions[i].spelling))
            return add_step(p, (gp_step){.kind = assertions[i].kind});
    }
    if (read_repeat(p->at, &least, &most))
        return gp_syntax_reject(p->error, p->at,
                                "There is nothing here to repeat. For any text write .*, and for "
                                "the character itself put a backslash before it.");
    if (!(*p->at == '(' ? parse_group(p) : parse_single(p)))
        return false;

    const char *after = read_repeat(p->at, &least, &most);
    if (!after)
        return true;
    if (!repeat(p, start, least, most))
        return false;
    p->at = after;
    accept(p, "?"); /* a lazy repeat matches the same names */
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool parse_alternatives(parser *p)
{
    gp_automaton *program = p->program;

    /* Each branch ends in a jump to the end of the next, so none has to be revisited. */
    for (size_t previous_exit = 0;; previous_exit = program->steps.count - 1) {
        size_t start = program->steps.count;
        while (*p->at && *p->at != '|' && *p->at != ')') {
            if (!parse_term(p))
                return false;
        }

        bool more = accept(p, "|");
        gp_step skip = {GP_STEP_FORK, .jump = (int32_t)(program->steps.count - start) + 2};
        if (more && !insert_step(p, start, skip))
            return false;
        if (previous_exit)
            program->steps.items[previous_exit].jump =
                (int32_t)(program->steps.count - previous_exit);
        if (!more)
            return true;
        if (!add_step(p, (gp_step){.kind = GP_STEP_JUMP}))
            return false;
    }
}

/* "(?!a)" holds at the end of every name, so it leaves none out. */
static bool excludes_nothing(const char *expression, gp_automaton *program)
{
    return gp_starts_with(expression, "(?!") && !strchr(expression, '^') &&
           !strstr(expression, "\\A") && gp_automaton_search(program, "");
}

static bool compile(parser *p, bool is_whole)
{
    p->program->ignore_case = accept(p, "(?i)");

    const char *start = p->at;
    bool compiled =
        (!is_whole || add_step(p, (gp_step){.kind = GP_STEP_START})) && parse_alternatives(p);
    if (compiled && *p->at)
        compiled = gp_syntax_reject(p->error, p->at, "This ) closes nothing. For a ), write \\).");
    if (compiled && is_whole)
        compiled = add_step(p, (gp_step){.kind = GP_STEP_END});
    compiled = compiled && gp_automaton_prepare(p->program);
    if (compiled && !is_whole && excludes_nothing(start, p->program))
        compiled = gp_syntax_reject(p->error, start,
                                    "Without a ^ before it, this matches every name. Write "
                                    "^(?!...), or use exclude_kernels or nvtx_exclude.");
    if (!compiled)
        gp_automaton_clear(p->program);
    return compiled;
}

bool gp_regex_compile(const char *expression, gp_automaton *automaton, gp_syntax_error *error)
{
    return compile(&(parser){.at = expression, .program = automaton, .error = error}, false);
}

bool gp_regex_compile_whole(const char *expression, gp_automaton *automaton, gp_syntax_error *error)
{
    return compile(&(parser){.at = expression, .program = automaton, .error = error}, true);
}
