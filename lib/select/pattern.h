/* One value of the option "kernels" or "exclude_kernels". The syntax is in docs/selection.md. */
#ifndef GP_SELECT_PATTERN_H
#define GP_SELECT_PATTERN_H

#include "base/text.h"
#include "model/symbols.h"

/* A whole name, a glob, or "regex:" and an expression. One thread uses it at a time. */
typedef struct gp_pattern gp_pattern;

/* Copies `text`. On failure *pattern is NULL, and the error shows the character at fault. */
gpuprof_status gp_pattern_new(const char *text, gp_pattern **pattern);
void gp_pattern_free(gp_pattern *pattern);

/* Allocates nothing, and takes at most the length of the name times that of the pattern. */
bool gp_pattern_matches(gp_pattern *pattern, const char *name);

/* The ways to write one of a kernel's names. A demangled one has the report's, and ncu's. */
typedef struct gp_spellings {
    const char *ours;
    char *ncu; /* NULL when there is no other */
} gp_spellings;

gp_spellings gp_spellings_of(const gp_symbol *symbol, gp_name_base base);
void gp_spellings_clear(gp_spellings *spellings);

/* Whether it matches either spelling, and no (?!...) of it rules out the other. */
bool gp_pattern_matches_kernel(gp_pattern *pattern, const gp_spellings *spellings);

/* The same, for one pattern alone. */
bool gp_pattern_matches_symbol(gp_pattern *pattern, const gp_symbol *symbol, gp_name_base base);

/* Adds a pattern that matches `name` alone. It may also serve as a piece of a glob. */
void gp_pattern_escape(gp_text *text, const char *name);

#endif
