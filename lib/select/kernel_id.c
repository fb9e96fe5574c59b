#include "select/kernel_id.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/spelling.h"
#include "model/resource_names.h"
#include "select/regex.h"
#include "select/selector.h"

typedef struct number_filter {
    const char *text;
    bool is_number;
    uint64_t number;
    gp_automaton automaton;
} number_filter;

struct gp_kernel_id {
    char *pieces; /* the text, with a NUL in place of each colon between two parts */
    const char *name;
    number_filter parts[GP_ID_PARTS];
};

/* A demangled name holds colons, so it is whatever the other parts leave. False with too few. */
static bool split(gp_kernel_id *id)
{
    char *first = strchr(id->pieces, ':');
    char *second = first ? strchr(first + 1, ':') : NULL;
    char *last = second ? strrchr(second + 1, ':') : NULL;

    if (!last)
        return false;
    *first = *second = *last = '\0';
    id->parts[GP_ID_CONTEXT].text = id->pieces;
    id->parts[GP_ID_STREAM].text = first + 1;
    id->parts[GP_ID_INVOCATION].text = last + 1;
    id->name = second + 1 + (second[1] == ':'); /* the operator may be there, and empty */
    if (strcmp(id->name, GP_REGEX_PREFIX) == 0)
        id->name = last;
    return true;
}

static bool compile_number(number_filter *filter, gp_syntax_error *error)
{
    const char *text = filter->text;

    if (!*text)
        return true;
    if (text[strspn(text, GP_DIGITS)])
        return gp_regex_compile_whole(text, &filter->automaton, error);
    filter->is_number = true;
    filter->number = strtoull(text, NULL, 10);
    if (filter->number == UINT64_MAX)
        return gp_syntax_reject(error, text, "This number is too large.");
    return filter->number || gp_syntax_reject(error, text,
                                              "Contexts, streams and invocations count from 1. To "
                                              "match any, leave the part empty.");
}

static bool compile(gp_kernel_id *id, gp_syntax_error *error)
{
    for (gp_id_part part = 0; part < GP_ID_PARTS; part++) {
        if (!compile_number(&id->parts[part], error))
            return false;
    }

    number_filter *invocation = &id->parts[GP_ID_INVOCATION];
    if (*invocation->text && !invocation->is_number &&
        !gp_automaton_can_match(&invocation->automaton, GP_DIGITS))
        return gp_syntax_reject(error, invocation->text,
                                "The last part matches no number. Write one, or a regular "
                                "expression such as 1|3 or [2-5], or leave it empty.");
    return true;
}

gpuprof_status gp_kernel_id_new(const char *text, gp_kernel_id **id)
{
    gp_syntax_error error = {0};

    *id = NULL;
    if (!gp_syntax_check_length(text, &error))
        return gp_syntax_fail("kernel id", text, &error);

    gp_kernel_id *self = calloc(1, sizeof *self);
    if (self)
        self->pieces = strdup(text);
    if (self && self->pieces && !split(self)) {
        gp_kernel_id_free(self);
        return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                       "The kernel id \"%.200s\" has too few parts. Write "
                       "CONTEXT:STREAM:NAME:INVOCATION, of which any may be empty, as in ::NAME:N.",
                       text);
    }
    if (self && self->pieces && compile(self, &error)) {
        *id = self;
        return GPUPROF_OK;
    }
    if (self && error.problem)
        error.at = text + (error.at - self->pieces);
    gp_kernel_id_free(self);
    return gp_syntax_fail("kernel id", text, &error);
}

void gp_kernel_id_free(gp_kernel_id *id)
{
    if (!id)
        return;
    for (gp_id_part part = 0; part < GP_ID_PARTS; part++)
        gp_automaton_clear(&id->parts[part].automaton);
    free(id->pieces);
    free(id);
}

const char *gp_kernel_id_name(const gp_kernel_id *id)
{
    return id->name;
}

const char *gp_kernel_id_part(const gp_kernel_id *id, gp_id_part part)
{
    return id->parts[part].text;
}

bool gp_kernel_id_matches(gp_kernel_id *id, gp_id_part part, uint64_t number)
{
    number_filter *filter = &id->parts[part];
    char digits[24];

    if (!*filter->text || filter->is_number)
        return !filter->is_number || filter->number == number;
    snprintf(digits, sizeof digits, "%" PRIu64, number);
    if (gp_automaton_search(&filter->automaton, digits))
        return true;
    if (part == GP_ID_INVOCATION)
        return false;

    const char *name = gp_resource_name(
        part == GP_ID_STREAM ? GP_RESOURCE_STREAM : GP_RESOURCE_CONTEXT, (uint32_t)number);
    return name && gp_automaton_search(&filter->automaton, name);
}

gpuprof_status gp_check_kernel_id(const char *text)
{
    gp_kernel_id *id;
    gpuprof_status status = gp_kernel_id_new(text, &id);

    if (id && *id->name)
        status = gp_check_kernel_pattern(id->name);
    gp_kernel_id_free(id);
    return status;
}
