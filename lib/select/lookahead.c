/*
 * Goes through the text from its end, and finds at each place the steps from which a match can be
 * completed. What lies ahead is then already known, so nothing backtracks.
 */
#include "select/lookahead.h"

#include "select/syntax.h"

typedef struct place {
    const gp_automaton *automaton;
    bool ignores_negative;
    uint32_t before;       /* 0 at the start */
    uint32_t after;        /* 0 at the end */
    uint32_t *completes;   /* for each step, from here */
    const uint32_t *later; /* the same, from the next place */
} place;

static bool completes(const place *here, size_t index)
{
    const gp_step *step = &here->automaton->steps.items[index];
    bool by_jump = step->jump && here->completes[index + (size_t)step->jump];
    bool by_next = here->completes[index + 1];

    switch (step->kind) {
    case GP_STEP_ONE_OF:
    case GP_STEP_NONE_OF:
        return here->later[index + 1] && gp_step_takes(here->automaton, step, here->after);
    case GP_STEP_IF_AHEAD:
        return by_jump && by_next;
    case GP_STEP_UNLESS_AHEAD:
        return by_jump && (!by_next || here->ignores_negative);
    default:
        return by_jump || (by_next && gp_step_passes(step->kind, here->before, here->after));
    }
}

/*
 * Solves the steps from `first` up to `end`, where they have matched. Two sweeps are enough, since
 * a path without a cycle jumps back at most once.
 */
/* NOLINTNEXTLINE(misc-no-recursion): the parser bounds the nesting. */
static void solve(const place *here, size_t first, size_t end)
{
    here->completes[end] = true;
    for (int sweep = 0; sweep < 2; sweep++) {
        for (size_t index = end; index-- > first;) {
            const gp_step *step = &here->automaton->steps.items[index];
            if (step->kind == GP_STEP_AHEAD_END) {
                size_t body = index + (size_t)step->jump;
                if (sweep == 0)
                    solve(here, body, index);
                index = body;
            } else {
                here->completes[index] = completes(here, index);
            }
        }
    }
}

/* Steps back over the character that gp_next_character() would have stepped over. */
static uint32_t previous_character(const char *text, const char **at)
{
    const char *end = *at;

    if (end == text)
        return 0;
    for (ptrdiff_t size = GP_MIN(end - text, 4);; size--) {
        const char *next = *at = end - size;
        uint32_t character = gp_next_character(&next);
        if (next == end || size == 1)
            return character;
    }
}

bool gp_lookahead_search(gp_automaton *automaton, const char *text, bool ignores_negative)
{
    size_t count = automaton->steps.count + 1;
    uint32_t *rows[2] = {automaton->scratch, automaton->scratch + count};
    const char *at = strchr(text, '\0');
    place here = {automaton, ignores_negative, .before = 0};
    bool matched = false;

    for (size_t turn = 0; !matched && (turn == 0 || here.before); turn++) {
        here.after = here.before;
        here.before = previous_character(text, &at);
        here.completes = memset(rows[turn % 2], 0, count * sizeof **rows);
        here.later = rows[1 - turn % 2];
        solve(&here, 0, count - 1);
        matched = here.completes[0];
    }
    memset(automaton->scratch, 0, 2 * count * sizeof **rows);
    return matched;
}
