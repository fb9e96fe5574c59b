#include "select/range_expr.h"

#include <stdio.h>

#include "base/spelling.h"
#include "model/serial_numbers.h"
#include "select/regex.h"
#include "select/selector.h"

#define SPECIAL_CHARACTERS "@,[]/*+\\"

enum {
    MAX_PARTS = 256,
    LONGEST_MARK = 16, /* enough text to tell whether serial numbers start */
};

typedef enum part_kind {
    PART_DEFAULT_DOMAIN,
    PART_NAME,
    PART_REGEX,
    PART_ONE_RANGE,  /* + */
    PART_ANY_RANGES, /* * */
} part_kind;

typedef struct part {
    part_kind kind;
    char *name;
    gp_automaton regex;
    bool has_serial; /* it asks for the serial numbers of emit_nvtx */
} part;

struct gp_range_expr {
    part domain;
    GP_ARRAY(part) parts; /* outermost first */
    bool push_pop;        /* it has a /, a [ or a ] */
    bool outermost;
    bool innermost;

    /* If a part has serial numbers: a copy, for the threads that push ranges to match with. */
    gp_range_expr *watched;
    gp_serial_watch watch;
};

typedef struct parser {
    const char *at;
    bool regex;
    bool has_list; /* commas separate names, as they do only between start/end ranges */
    gp_syntax_error error;
} parser;

/* Where a name ends. In a regex, the separators are ordinary within [...] and {...}. */
static const char *name_end(const parser *p, const char *at)
{
    bool regex = p->regex;
    bool ends_at_comma = p->has_list;

    for (; *at && !strchr("@/", *at) && strcmp(at, "]") != 0; at++) {
        if (*at == ',' && ends_at_comma) {
            if (!gp_serial_starts_at(at, strnlen(at, LONGEST_MARK)))
                break;
            ends_at_comma = false;
        } else if (at[0] == '\\' && at[1]) {
            at++;
        } else if (regex && *at == '[') {
            const char *end = gp_regex_set_end(at + 1 + (at[1] == '^'));
            if (!end)
                return at + strlen(at);
            at = end;
        } else if (regex && *at == '{') {
            const char *end = at + 1 + strspn(at + 1, GP_DIGITS ",");
            at = *end == '}' ? end : at;
        }
    }
    return at;
}

static bool parse_name(parser *p, const char *end, part *out)
{
    gp_text name = {0};

    for (const char *at = p->at; at < end; at++) {
        if (strchr("[]*", *at)) {
            gp_text_clear(&name);
            return gp_syntax_reject(&p->error, at,
                                    "If this character is part of a name, put a backslash before "
                                    "it. For a pattern, start the expression with regex:.");
        }
        at += *at == '\\' && at + 1 < end && strchr(SPECIAL_CHARACTERS ":", at[1]);
        gp_text_add_bytes(&name, at, 1);
    }
    out->kind = PART_NAME;
    out->name = gp_text_take(&name);
    return out->name != NULL;
}

static bool parse_regex(parser *p, const char *end, part *out)
{
    char *regex = strndup(p->at, (size_t)(end - p->at));
    if (!regex)
        return false;

    /* This is how ncu spells a set's ] at the very end. */
    if (!*end && gp_ends_with(regex, "/]") && !gp_ends_with(regex, "\\/]"))
        memcpy(strrchr(regex, '/'), "]", sizeof "]");

    out->kind = PART_REGEX;
    bool compiled = gp_regex_compile(regex, &out->regex, &p->error);
    if (p->error.problem)
        p->error.at = p->at + (p->error.at - regex);
    free(regex);
    return compiled;
}

static bool parse_part(parser *p, bool may_be_wildcard, part *out)
{
    const char *end = name_end(p, p->at);

    if (end == p->at)
        return gp_syntax_reject(&p->error, end,
                                "A name is missing. If one of @ , [ ] / is part of a name, put a "
                                "backslash before it.");
    if (end == p->at + 1 && strchr("*+", *p->at)) {
        if (!may_be_wildcard)
            return gp_syntax_reject(&p->error, p->at,
                                    "A * or + must follow a name and a /, as in A/*/B. \"A/\" "
                                    "alone matches A at any depth.");
        out->kind = *p->at == '*' ? PART_ANY_RANGES : PART_ONE_RANGE;
    } else if (!(p->regex ? parse_regex(p, end, out) : parse_name(p, end, out))) {
        return false;
    }
    out->has_serial = memmem(p->at, (size_t)(end - p->at), "seq = ", strlen("seq = ")) ||
                      memmem(p->at, (size_t)(end - p->at), "op_id = ", strlen("op_id = "));
    p->at = end;
    return true;
}

/* Whether the [ at `at` opens a set of a regex: its ] comes first, and does not end the text. */
static bool opens_set(const char *at)
{
    for (at++; *at && !strchr("[]/", *at); at++)
        at += at[0] == '\\' && at[1];
    return at[0] == ']' && at[1];
}

/* Whether the first name, commas and all, is followed by a / or a ]. */
static bool is_stack(const parser *p)
{
    char separator = *name_end(p, p->at);

    return separator == '/' || separator == ']';
}

static bool parse_domain(parser *p, part *domain)
{
    static const char *const default_names[] = {"<default domain>@", "<default-domain>@"};

    for (size_t i = 0; i < GP_COUNT_OF(default_names); i++) {
        if (gp_starts_with(p->at, default_names[i])) {
            p->at += strlen(default_names[i]);
            return true;
        }
    }
    if (*name_end(p, p->at) != '@')
        return true;
    if (!parse_part(p, false, domain))
        return false;
    p->at++;
    return true;
}

static bool parse_ranges(parser *p, gp_range_expr *expr)
{
    if (p->regex && gp_starts_with(p->at, "/[")) {
        p->at++; /* this is how ncu spells a set's [ at the very start */
    } else if (*p->at == '[' && !(p->regex && opens_set(p->at))) {
        expr->push_pop = expr->outermost = true;
        p->at++;
    }

    p->has_list = !expr->push_pop && !is_stack(p);
    for (;; p->at++) {
        if (expr->parts.count == MAX_PARTS)
            return gp_syntax_reject(&p->error, p->at, "It has more than 256 names. Use /*/.");
        part *next = gp_array_extend(&expr->parts, 1);
        if (!next || !parse_part(p, expr->parts.count > 1 && !p->has_list, next))
            return false;

        char separator = *p->at;
        if (separator == '@')
            return gp_syntax_reject(&p->error, p->at,
                                    "An expression has one domain, at its start. Give one "
                                    "expression for each domain, or write \\@ within a name.");
        expr->push_pop |= separator == '/' || separator == ']';
        expr->innermost = separator == ']';
        if (!separator || (separator != ',' && !p->at[1]))
            return true;
    }
}

static bool parse(parser *p, gp_range_expr *expr)
{
    if (!gp_syntax_check_length(p->at, &p->error))
        return false;
    p->regex = gp_starts_with(p->at, GP_REGEX_PREFIX);
    p->at += p->regex ? strlen(GP_REGEX_PREFIX) : 0;

    return parse_domain(p, &expr->domain) && parse_ranges(p, expr);
}

static void clear_part(part *self)
{
    free(self->name);
    gp_automaton_clear(&self->regex);
}

static void free_parsed(gp_range_expr *expr)
{
    if (!expr)
        return;
    clear_part(&expr->domain);
    for (size_t i = 0; i < expr->parts.count; i++)
        clear_part(&expr->parts.items[i]);
    gp_array_clear(&expr->parts);
    free(expr);
}

/* NULL on failure. */
static gp_range_expr *new_parsed(const char *text, gp_syntax_error *error)
{
    parser p = {.at = text};
    gp_range_expr *expr = calloc(1, sizeof *expr);

    if (expr && parse(&p, expr))
        return expr;
    free_parsed(expr);
    *error = p.error;
    return NULL;
}

/* "aten::mm" and "aten::mm, seq = 1" are both names of "aten::mm, seq = 1, op_id = 7". */
static bool name_matches(const char *wanted, const char *name)
{
    size_t length = strlen(wanted);

    return strncmp(wanted, name, length) == 0 &&
           (!name[length] ||
            (name[length] == ',' && gp_serial_offset(name, strlen(name)) <= length));
}

/* One that does not ask for serial numbers sees no range with them, whatever other filters keep. */
static bool regex_matches(part *self, const char *name)
{
    size_t length = strlen(name);
    size_t offset = self->has_serial ? length : gp_serial_offset(name, length);
    char cut[GP_MAX_RANGE_NAME + 1];

    if (offset == length)
        return gp_automaton_search(&self->regex, name);
    snprintf(cut, sizeof cut, "%.*s", (int)offset, name);
    return gp_automaton_search(&self->regex, cut);
}

/* `name` is NULL for the default domain, which a regex sees as an empty name. */
static bool part_matches(part *self, const char *name)
{
    switch (self->kind) {
    case PART_DEFAULT_DOMAIN:
        return !name;
    case PART_NAME:
        return name && name_matches(self->name, name);
    case PART_REGEX:
        return regex_matches(self, name ? name : "");
    default:
        return true;
    }
}

static bool wants_serial(void *data, const char *name)
{
    gp_range_expr *expr = data;

    for (size_t i = 0; i < expr->parts.count; i++) {
        if (expr->parts.items[i].has_serial && part_matches(&expr->parts.items[i], name))
            return true;
    }
    return false;
}

gpuprof_status gp_range_expr_new(const char *text, gp_range_expr **expr)
{
    gp_syntax_error error = {0};
    gp_range_expr *self = new_parsed(text, &error);
    bool has_serial = false;

    *expr = NULL;
    for (size_t i = 0; self && i < self->parts.count; i++)
        has_serial |= self->parts.items[i].has_serial;
    if (has_serial)
        self->watched = new_parsed(text, &error);
    if (!self || (has_serial && !self->watched)) {
        free_parsed(self);
        return gp_syntax_fail("range expression", text, &error);
    }
    self->watch = (gp_serial_watch){wants_serial, self->watched, NULL};
    if (has_serial)
        gp_serial_watch_start(&self->watch);
    *expr = self;
    return GPUPROF_OK;
}

void gp_range_expr_free(gp_range_expr *expr)
{
    if (expr && expr->watched) {
        gp_serial_watch_stop(&expr->watch);
        free_parsed(expr->watched);
    }
    free_parsed(expr);
}

static bool in_domain(const gp_range_label *label, const char *domain)
{
    return label->domain && domain ? strcmp(label->domain, domain) == 0 : label->domain == domain;
}

/* Whether each name is open in the domain. A lone name may be a pushed range too. */
static bool all_open(gp_range_expr *expr, const gp_range_node *innermost, const char *domain)
{
    for (size_t i = 0; i < expr->parts.count; i++) {
        gp_range_walk walk = {.node = innermost};
        const gp_range_label *label;

        do {
            label = gp_range_walk_next(&walk);
            if (!label)
                return false;
        } while (!((label->start_end || expr->parts.count == 1) && in_domain(label, domain) &&
                   part_matches(&expr->parts.items[i], label->name)));
    }
    return true;
}

/* Matches the pushed ranges in the domain from the inside out, in every way at once. */
static bool stack_matches(gp_range_expr *expr, const gp_range_node *innermost, const char *domain)
{
    part *parts = expr->parts.items;
    size_t count = expr->parts.count;
    bool left[MAX_PARTS + 1] = {false}; /* [n]: some way has only the first n parts left to match */
    gp_range_walk walk = {.node = innermost};

    left[count] = true;
    for (const gp_range_label *label; (label = gp_range_walk_next(&walk));) {
        if (label->start_end || !in_domain(label, domain))
            continue;

        for (size_t n = count; n > 0; n--)
            left[n - 1] |= left[n] && parts[n - 1].kind == PART_ANY_RANGES;
        left[0] = false;
        for (size_t n = 1; n <= count; n++) {
            if (left[n] && parts[n - 1].kind != PART_ANY_RANGES) {
                left[n - 1] |= part_matches(&parts[n - 1], label->name);
                left[n] = false;
            }
        }
        if (left[0] && !expr->outermost)
            return true;
        left[count] |= !expr->innermost;
    }
    return left[0];
}

static bool is_innermost_of_its_domain(const gp_range_node *innermost, const gp_range_label *label)
{
    gp_range_walk walk = {.node = innermost};
    const gp_range_label *first = gp_range_walk_next(&walk);

    while (!in_domain(first, label->domain))
        first = gp_range_walk_next(&walk);
    return first == label;
}

bool gp_range_expr_matches(gp_range_expr *expr, const gp_range_node *innermost)
{
    gp_range_walk walk = {.node = innermost};

    /* Each domain is tried once. */
    for (const gp_range_label *label; (label = gp_range_walk_next(&walk));) {
        if (is_innermost_of_its_domain(innermost, label) &&
            part_matches(&expr->domain, label->domain) &&
            (expr->push_pop ? stack_matches : all_open)(expr, innermost, label->domain))
            return true;
    }
    return false;
}

void gp_range_expr_escape(gp_text *text, const char *name)
{
    gp_syntax_escape(text, name, SPECIAL_CHARACTERS);
}

gpuprof_status gp_check_range_expression(const char *expression)
{
    gp_range_expr *compiled;
    gpuprof_status status = gp_range_expr_new(expression, &compiled);

    gp_range_expr_free(compiled);
    return status;
}
