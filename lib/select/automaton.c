#include "select/automaton.h"

#include "base/spelling.h"
#include "select/lookahead.h"
#include "select/syntax.h"

/* The state of a search, between two characters. */
typedef struct search {
    const gp_automaton *automaton;
    uint32_t before; /* 0 at the start */
    uint32_t after;  /* 0 at the end */
    uint32_t *reached;
    uint32_t *queue; /* the steps that are marked in `reached` */
    uint32_t queued;
} search;

bool gp_automaton_prepare(gp_automaton *automaton)
{
    automaton->scratch = calloc(2 * (automaton->steps.count + 1), sizeof *automaton->scratch);
    return automaton->scratch != NULL;
}

static bool is_word(uint32_t character)
{
    uint32_t lower = character | 0x20;

    return character == '_' || (character >= '0' && character <= '9') ||
           (lower >= 'a' && lower <= 'z');
}

static bool holds(const gp_automaton *automaton, const gp_step *step, uint32_t character)
{
    for (uint32_t i = 0; i < step->interval_count; i++) {
        gp_interval interval = automaton->intervals.items[step->first_interval + i];
        if (character >= interval.first && character <= interval.last)
            return true;
    }
    return false;
}

bool gp_step_takes(const gp_automaton *automaton, const gp_step *step, uint32_t character)
{
    if (step->kind != GP_STEP_ONE_OF && step->kind != GP_STEP_NONE_OF)
        return false;

    bool held = automaton->ignore_case && character < 0x80
                    ? holds(automaton, step, (uint32_t)gp_lower((char)character)) ||
                          holds(automaton, step, (uint32_t)gp_upper((char)character))
                    : holds(automaton, step, character);
    return held == (step->kind == GP_STEP_ONE_OF);
}

bool gp_step_passes(gp_step_kind kind, uint32_t before, uint32_t after)
{
    switch (kind) {
    case GP_STEP_START:
        return !before;
    case GP_STEP_END:
        return !after;
    case GP_STEP_WORD_EDGE:
        return is_word(before) != is_word(after);
    case GP_STEP_NO_WORD_EDGE:
        return is_word(before) == is_word(after);
    default:
        return kind == GP_STEP_FORK;
    }
}

static void reach(search *state, uint32_t index)
{
    if (!state->reached[index]) {
        state->reached[index] = true;
        state->queue[state->queued++] = index;
    }
}

/* Follows every path up to the next step that takes a character. True when one has matched. */
static bool spread(search *state)
{
    for (uint32_t i = 0; i < state->queued; i++) {
        uint32_t index = state->queue[i];
        if (index == state->automaton->steps.count)
            return true;

        const gp_step *step = &state->automaton->steps.items[index];
        if (step->jump)
            reach(state, index + (uint32_t)step->jump);
        if (gp_step_passes(step->kind, state->before, state->after))
            reach(state, index + 1);
    }
    return false;
}

/* Empties the queue, and returns how many entries it had. They stay readable until overwritten. */
static uint32_t forget(search *state)
{
    uint32_t count = state->queued;

    while (state->queued)
        state->reached[state->queue[--state->queued]] = false;
    return count;
}

bool gp_automaton_search(gp_automaton *automaton, const char *text)
{
    if (automaton->looks_ahead)
        return gp_lookahead_search(automaton, text, false);

    search state = {
        .automaton = automaton,
        .after = gp_next_character(&text),
        .reached = automaton->scratch,
        .queue = automaton->scratch + automaton->steps.count + 1,
    };

    for (;;) {
        reach(&state, 0);
        bool matched = spread(&state);
        uint32_t paths = forget(&state);
        if (matched || !state.after)
            return matched;

        /* A path has at most one successor, so the queue can be refilled as it is read. */
        for (uint32_t i = 0; i < paths; i++) {
            if (gp_step_takes(automaton, &automaton->steps.items[state.queue[i]], state.after))
                reach(&state, state.queue[i] + 1);
        }
        if (!state.queued && automaton->steps.items[0].kind == GP_STEP_START)
            return false;
        state.before = state.after;
        state.after = gp_next_character(&text);
    }
}

bool gp_automaton_can_match(gp_automaton *automaton, const char *characters)
{
    size_t end = automaton->steps.count;
    search state = {automaton, .reached = automaton->scratch,
                    .queue = automaton->scratch + end + 1};

    reach(&state, 0);
    for (uint32_t i = 0; i < state.queued && state.queue[i] != end; i++) {
        uint32_t index = state.queue[i];
        const gp_step *step = &automaton->steps.items[index];
        bool goes_on = step->kind == GP_STEP_FORK ||
                       (step->kind >= GP_STEP_START && step->kind <= GP_STEP_NO_WORD_EDGE);

        for (const char *at = characters; *at; at++)
            goes_on |= gp_step_takes(automaton, step, (unsigned char)*at);
        if (step->jump)
            reach(&state, index + (uint32_t)step->jump);
        if (goes_on)
            reach(&state, index + 1);
    }

    bool can_match = state.reached[end];
    forget(&state);
    return can_match;
}

void gp_automaton_clear(gp_automaton *automaton)
{
    gp_array_clear(&automaton->steps);
    gp_array_clear(&automaton->intervals);
    free(automaton->scratch);
    *automaton = (gp_automaton){0};
}
