/* A regular expression as a program of steps, and the machine that follows all paths at once. */
#ifndef GP_SELECT_AUTOMATON_H
#define GP_SELECT_AUTOMATON_H

#include <stdint.h>

#include "base/array.h"

typedef enum gp_step_kind {
    GP_STEP_ONE_OF,  /* takes a character that lies in one of the step's intervals */
    GP_STEP_NONE_OF, /* takes one that lies in none */
    GP_STEP_FORK,    /* goes on, and also jumps */
    GP_STEP_JUMP,
    GP_STEP_START, /* these four go on only at such a place in the text */
    GP_STEP_END,
    GP_STEP_WORD_EDGE,
    GP_STEP_NO_WORD_EDGE,
    GP_STEP_IF_AHEAD,     /* jumps over its body, which follows it, if that matches here */
    GP_STEP_UNLESS_AHEAD, /* if it does not */
    GP_STEP_AHEAD_END,    /* ends such a body. Its jump leads to the body's first step */
} gp_step_kind;

typedef struct gp_interval {
    uint32_t first;
    uint32_t last;
} gp_interval;

typedef struct gp_step {
    gp_step_kind kind;
    int32_t jump; /* relative, so that steps can be moved and copied */
    uint32_t first_interval;
    uint32_t interval_count;
} gp_step;

/* It has matched when a path leaves the last step. All zero is the empty program. */
typedef struct gp_automaton {
    GP_ARRAY(gp_step) steps;
    GP_ARRAY(gp_interval) intervals;
    bool ignore_case; /* of ASCII letters */
    bool looks_ahead;
    uint32_t *scratch;
} gp_automaton;

/* Call it once the program is complete. False when out of memory. */
bool gp_automaton_prepare(gp_automaton *automaton);

/* Whether it matches anywhere in `text`. Takes each step at most twice a character. */
bool gp_automaton_search(gp_automaton *automaton, const char *text);

/* False if no text made of `characters` can match. Anchors and lookaheads are taken to hold. */
bool gp_automaton_can_match(gp_automaton *automaton, const char *characters);

void gp_automaton_clear(gp_automaton *automaton);

/* Whether a path passes a step with this character, or between these two without taking one. */
bool gp_step_takes(const gp_automaton *automaton, const gp_step *step, uint32_t character);
bool gp_step_passes(gp_step_kind kind, uint32_t before, uint32_t after);

#endif
