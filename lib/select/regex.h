/*
 * Compiles regular expressions. regcomp() will not do: it reads \d as a letter, follows the
 * program's locale, allocates while it matches, and can need gigabytes for a short expression.
 */
#ifndef GP_SELECT_REGEX_H
#define GP_SELECT_REGEX_H

#include "select/automaton.h"
#include "select/syntax.h"

/* Fills in an empty automaton, which stays empty on failure. */
bool gp_regex_compile(const char *expression, gp_automaton *automaton, gp_syntax_error *error);

/* The same, for an expression that must match all of a text. */
bool gp_regex_compile_whole(const char *expression, gp_automaton *automaton,
                            gp_syntax_error *error);

/* The "]" that closes a set whose members start at `members`, or NULL. */
const char *gp_regex_set_end(const char *members);

#endif
