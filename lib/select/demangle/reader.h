/*
 * What the readers of names, types and expressions share. Each steps over one piece of a mangled
 * name and returns its text, which is never NULL. After a failure the input seems to have ended.
 */
#ifndef GP_SELECT_DEMANGLE_READER_H
#define GP_SELECT_DEMANGLE_READER_H

#include "base/arena.h"
#include "base/array.h"

/* C puts a declarator in the middle of a type: "int (*" and ")[3]". */
typedef struct gp_type_text {
    const char *left;
    const char *right;
    bool is_declarator; /* `left` ends in * or &, or in their qualifiers */
} gp_type_text;

typedef struct gp_reader {
    const char *at;
    bool failed;
    unsigned depth;
    size_t bytes; /* of all texts, which substitutions can make grow exponentially */
    gp_arena arena;
    GP_ARRAY(gp_type_text) substitutions;
} gp_reader;

/* Gives up on the name, and returns an empty text. */
const char *gp_reader_fail(gp_reader *reader);

/* Each steps over `token` if it comes next. The second fails if it does not. */
bool gp_reader_accept(gp_reader *reader, const char *token);
void gp_reader_expect(gp_reader *reader, const char *token);

/* Whether a list has another item. Otherwise it steps over the E at the list's end. */
bool gp_reader_has_more(gp_reader *reader);

/* Brackets each step of recursion. Past the limit on depth, the reader fails. */
void gp_reader_descend(gp_reader *reader);
void gp_reader_ascend(gp_reader *reader);

#define GP_JOIN(reader, ...) gp_reader_join(reader, (const char *const[]){__VA_ARGS__, NULL})
const char *gp_reader_join(gp_reader *reader, const char *const *texts);

/* Adds `item` to a list with commas. An empty item, which is an empty pack, adds nothing. */
const char *gp_reader_list(gp_reader *reader, const char *list, const char *item);

/* Steps over as many of `characters` as follow, and returns them. */
const char *gp_read_span(gp_reader *reader, const char *characters);

/* Reads "_" as 1 and "N_" as N + 2, which is how instances and parameters are numbered. */
const char *gp_read_ordinal(gp_reader *reader);
const char *gp_read_identifier(gp_reader *reader);

/* Notes a text that a later S_, S0_ and so on stands for. */
void gp_reader_remember(gp_reader *reader, gp_type_text text);
gp_type_text gp_read_substitution(gp_reader *reader);

/* In names.c. The first reads a function or a variable, with or without the function's type. */
const char *gp_read_encoding(gp_reader *reader, bool shows_type);
const char *gp_read_type_name(gp_reader *reader);
const char *gp_read_unqualified_name(gp_reader *reader);

/* In types.c. The first gives `name` with the template arguments that follow it, if any do. */
const char *gp_read_template_arguments(gp_reader *reader, const char *name);
const char *gp_read_template_argument(gp_reader *reader);
const char *gp_read_type(gp_reader *reader);
const char *gp_read_parameters(gp_reader *reader);
const char *gp_read_qualifiers(gp_reader *reader); /* each with a space after it */
const char *gp_read_template_parameter(gp_reader *reader);

/* In expressions.c. The second gives NULL, and reads nothing, unless an operator comes next. */
const char *gp_read_expression(gp_reader *reader);
const char *gp_read_operator(gp_reader *reader);

#endif
