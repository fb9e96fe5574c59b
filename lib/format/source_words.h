/* What the table and the listing both say of a line or an instruction. */
#ifndef GP_FORMAT_SOURCE_WORDS_H
#define GP_FORMAT_SOURCE_WORDS_H

#include "base/text.h"
#include "model/report.h"

/* These add nothing for a value that is not known, and nothing is escaped yet. */

/* From 0 to 1: "82.1%". */
void gp_share_add(gp_text *text, double share);

/* The most frequent reasons, as far as they matter: "long_scoreboard 71%, wait 20%". */
void gp_stalls_add(gp_text *text, const uint64_t *stalls, size_t most);

/* For each of the verdict's faults that the line has: "uncoalesced: 7,340,032 excess sectors". */
void gp_line_faults_add(gp_text *text, const gpuprof_source_line *line);

/* "waits for line 12", if that is much of what is sampled at this one. */
void gp_line_wait_add(gp_text *text, const gpuprof_source_line *line);

/* Why a row has no line. Static. */
const char *gp_line_lack(const gpuprof_source_line *line);

/* Adds the terminal's form of `cell`, which it clears, and blanks to `width`: below 0 after it. */
void gp_cell_add(gp_text *text, gp_text *cell, int width);

/* The terminal's form of source text, with tabs expanded, in at most `width` columns. */
void gp_source_text_add(gp_text *text, const char *source, size_t width);

#endif
