#include "select/collectives.h"

#include <pthread.h>

#include "base/spelling.h"
#include "model/symbols.h"
#include "select/pattern.h"

/* In any case, and with or without underscores. docs/many-ranks.md lists them for users. */
static const char *const usual_names[] = {
    "ALLREDUCE", "ALLGATHER", "REDUCESCATTER", "ALLTOALL", "ALL2ALL", "CROSSDEVICEREDUCE",
    "MULTIMEM",  "NCCL",      "NVSHMEM",       "MSCCL",    "DEEPEP",
};

struct gp_collectives {
    pthread_mutex_t lock;
    GP_ARRAY(gp_pattern *) patterns;
    gp_symbols symbols;
    GP_ARRAY(bool) answers; /* by symbol */
};

static bool is_lower(char character)
{
    return character >= 'a' && character <= 'z';
}

static bool is_letter(char character)
{
    return gp_upper(character) >= 'A' && gp_upper(character) <= 'Z';
}

/* Whether a word begins here, as "Reduce" does in all_reduce, AllReduce and TPReduce. */
static bool is_boundary(const char *name, size_t at)
{
    if (at == 0 || !is_letter(name[at - 1]) || !is_letter(name[at]))
        return true;
    return !is_lower(name[at]) && (is_lower(name[at - 1]) || is_lower(name[at + 1]));
}

/*
 * Letters that are split into words must begin with a word, or small_reduce and FuncClamp would
 * count. Run together, as in oneshotallreduce, they may stand anywhere.
 */
static bool spells(const char *name, size_t start, const char *letters)
{
    bool is_split = false;
    size_t at = start;

    for (const char *letter = letters; *letter; letter++, at++) {
        if (at > start) {
            at += name[at] == '_';
            is_split |= name[at] && is_boundary(name, at);
        }
        if (gp_upper(name[at]) != *letter)
            return false;
    }
    return !is_split || is_boundary(name, start);
}

static bool has_usual_name(const char *name)
{
    for (size_t start = 0; name[start]; start++) {
        for (size_t i = 0; i < GP_COUNT_OF(usual_names); i++) {
            if (spells(name, start, usual_names[i]))
                return true;
        }
    }
    return false;
}

static bool is_collective(const gp_collectives *self, const gp_symbol *symbol)
{
    for (size_t i = 0; i < self->patterns.count; i++) {
        for (gp_name_base base = 0; base < GP_NAME_BASES; base++) {
            if (gp_pattern_matches_symbol(self->patterns.items[i], symbol, base))
                return true;
        }
    }
    return has_usual_name(symbol->names[GP_NAME_DEMANGLED]);
}

gpuprof_status gp_collectives_new(const gp_words *patterns, gp_collectives **collectives)
{
    gp_collectives *self = calloc(1, sizeof *self);
    gpuprof_status status = GPUPROF_OK;

    *collectives = NULL;
    if (!self)
        return gp_out_of_memory();
    self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (!gp_array_fill(&self->patterns, patterns->count))
        status = gp_out_of_memory();
    for (size_t i = 0; status == GPUPROF_OK && i < patterns->count; i++)
        status = gp_pattern_new(patterns->items[i], &self->patterns.items[i]);
    if (status == GPUPROF_OK)
        *collectives = self;
    else
        gp_collectives_free(self);
    return status;
}

void gp_collectives_free(gp_collectives *collectives)
{
    if (!collectives)
        return;
    for (size_t i = 0; i < collectives->patterns.count; i++)
        gp_pattern_free(collectives->patterns.items[i]);
    gp_array_clear(&collectives->patterns);
    gp_symbols_clear(&collectives->symbols);
    gp_array_clear(&collectives->answers);
    free(collectives);
}

bool gp_collectives_include(gp_collectives *collectives, const char *mangled_name)
{
    const gp_symbol *symbol = NULL;

    pthread_mutex_lock(&collectives->lock);
    if (gp_array_reserve(&collectives->answers, 1))
        symbol = gp_symbols_intern(&collectives->symbols, mangled_name);
    if (symbol && symbol->id == collectives->answers.count)
        collectives->answers.items[collectives->answers.count++] =
            is_collective(collectives, symbol);
    bool answer = !symbol || collectives->answers.items[symbol->id];
    pthread_mutex_unlock(&collectives->lock);
    return answer;
}
