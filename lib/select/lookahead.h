/* Searches with a program that looks ahead. automaton.c is faster for all others. */
#ifndef GP_SELECT_LOOKAHEAD_H
#define GP_SELECT_LOOKAHEAD_H

#include "select/automaton.h"

/* With `ignores_negative`, as if each (?!...) were not there. */
bool gp_lookahead_search(gp_automaton *automaton, const char *text, bool ignores_negative);

#endif
