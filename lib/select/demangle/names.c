/* The names of functions, classes and lambdas, with their scopes. */
#include <stdio.h>

#include "base/spelling.h"
#include "select/demangle/ncu_name.h"
#include "select/demangle/reader.h"

/* nvcc puts what has internal linkage into such a namespace, which ncu does not show. */
#define INTERNAL_SCOPE "_INTERNAL_"

/* NOLINTBEGIN(misc-no-recursion): gp_reader_descend() bounds it. */

typedef struct name {
    const char *text;
    const char *qualifiers; /* of a member function, with a space before them */
    bool has_return_type;   /* it is a template, and no constructor or conversion */
} name;

static name read_name(gp_reader *reader);

static void remember(gp_reader *reader, const char *text)
{
    gp_reader_remember(reader, (gp_type_text){text, "", false});
}

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static const char *read_unnamed(gp_reader *reader)
{
    const char *kind = "unnamed type";

    if (gp_reader_accept(reader, "Ul")) {
        kind = GP_JOIN(reader, "lambda", gp_read_parameters(reader));
        gp_reader_expect(reader, "E");
    } else {
        gp_reader_expect(reader, "Ut");
    }
    return GP_JOIN(reader, "[", kind, " (instance ", gp_read_ordinal(reader), ")]");
}

const char *gp_read_unqualified_name(gp_reader *reader)
{
    const char *text;

    gp_reader_accept(reader, "L"); /* internal linkage */
    if (is_digit(*reader->at)) {
        text = gp_read_identifier(reader);
        text = gp_starts_with(text, "_GLOBAL__N_") ? "<unnamed>" : text;
    } else if (*reader->at == 'U') {
        text = read_unnamed(reader);
    } else if (gp_reader_accept(reader, "cv")) {
        text = GP_JOIN(reader, "operator ", gp_read_type(reader));
    } else {
        text = gp_read_operator(reader);
        text = text ? GP_JOIN(reader, "operator ", text) : gp_reader_fail(reader);
    }
    while (gp_reader_accept(reader, "B"))
        text = GP_JOIN(reader, text, "[abi:", gp_read_identifier(reader), "]");
    return text;
}

static const char *read_member_qualifiers(gp_reader *reader)
{
    const char *words = gp_read_qualifiers(reader);
    const char *reference = gp_reader_accept(reader, "R")   ? " &"
                            : gp_reader_accept(reader, "O") ? " &&"
                                                            : "";

    if (!*words)
        return reference;

    char *trimmed = strndup(words, strlen(words) - 1);
    words = trimmed ? GP_JOIN(reader, " ", trimmed, reference) : gp_reader_fail(reader);
    free(trimmed);
    return words;
}

/* What follows the N. Each scope on the way can be substituted later; the whole name cannot. */
static name read_nested_name(gp_reader *reader)
{
    name found = {"", read_member_qualifiers(reader), false};
    const char *last = ""; /* the latest component, which a constructor repeats */
    bool is_special = false;

    while (gp_reader_has_more(reader)) {
        const char *at = reader->at;

        found.has_return_type = *at == 'I' && !is_special;
        if (*at == 'S') {
            found.text = gp_reader_accept(reader, "St") ? "std" : gp_read_substitution(reader).left;
            continue;
        }
        if (gp_reader_accept(reader, "M")) /* the scope was a variable with a lambda */
            continue;
        if (*at == 'D' && (at[1] == 't' || at[1] == 'T')) {
            found.text = gp_read_type(reader);
            continue;
        }

        if (*at == 'I') {
            found.text = gp_read_template_arguments(reader, found.text);
        } else if (*at == 'T') {
            found.text = gp_read_template_parameter(reader);
        } else if ((*at == 'C' || *at == 'D') && is_digit(at[1])) {
            reader->at += 2;
            is_special = true;
            found.text = GP_JOIN(reader, found.text, *at == 'C' ? "::" : "::~", last);
        } else {
            is_special = gp_starts_with(at, "cv");
            last = gp_read_unqualified_name(reader);
            found.text = GP_JOIN(reader, found.text, *found.text ? "::" : "", last);
        }
        if (gp_starts_with(found.text, INTERNAL_SCOPE))
            found.text = "";
        if (*reader->at != 'E')
            remember(reader, found.text);
    }
    return found;
}

/* What follows the Z: a function, something declared in it, and which of that name it is. */
static name read_local_name(gp_reader *reader)
{
    const char *function = gp_read_encoding(reader, true);

    gp_reader_expect(reader, "E");

    name found = read_name(reader);
    found.text = GP_JOIN(reader, function, "::", found.text);
    if (reader->at[0] == '_' && is_digit(reader->at[1])) {
        char instance[16];
        snprintf(instance, sizeof instance, " (instance %d)", (reader->at[1] & 0xf) + 2);
        reader->at += 2;
        found.text = GP_JOIN(reader, found.text, instance);
    } else if (gp_reader_accept(reader, "__")) {
        found.text = GP_JOIN(reader, found.text, " (instance ", gp_read_ordinal(reader), ")");
    }
    return found;
}

static name read_unscoped_name(gp_reader *reader)
{
    const char *scope = gp_reader_accept(reader, "St") ? "std::" : "";
    name found = {.qualifiers = ""};

    if (!*scope && *reader->at == 'S') {
        found.text = gp_read_substitution(reader).left;
    } else {
        found.text = GP_JOIN(reader, scope, gp_read_unqualified_name(reader));
        if (*reader->at == 'I')
            remember(reader, found.text);
    }
    found.has_return_type = *reader->at == 'I';
    found.text = gp_read_template_arguments(reader, found.text);
    return found;
}

static name read_name(gp_reader *reader)
{
    gp_reader_descend(reader);
    name found = gp_reader_accept(reader, "N")   ? read_nested_name(reader)
                 : gp_reader_accept(reader, "Z") ? read_local_name(reader)
                                                 : read_unscoped_name(reader);
    gp_reader_ascend(reader);
    return found;
}

const char *gp_read_type_name(gp_reader *reader)
{
    return read_name(reader).text;
}

const char *gp_read_encoding(gp_reader *reader, bool shows_type)
{
    name found = read_name(reader);

    if (!*reader->at || *reader->at == 'E')
        return found.text;

    const char *result = found.has_return_type ? gp_read_type(reader) : "";
    const char *parameters = gp_read_parameters(reader);
    if (!shows_type)
        return found.text;
    return GP_JOIN(reader, result, *result ? " " : "", found.text, parameters, found.qualifiers);
}

/* NOLINTEND(misc-no-recursion) */

char *gp_ncu_name(const char *mangled)
{
    gp_reader reader = {.at = mangled};

    if (!gp_reader_accept(&reader, "_Z"))
        return NULL;

    const char *text = gp_read_encoding(&reader, true);
    char *copy = reader.failed || *reader.at ? NULL : strdup(text);
    gp_array_clear(&reader.substitutions);
    gp_arena_clear(&reader.arena);
    return copy;
}
