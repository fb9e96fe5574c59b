/* A finding while it is being written. All zero is empty. */
#ifndef GP_DIAGNOSE_FINDING_BUILDER_H
#define GP_DIAGNOSE_FINDING_BUILDER_H

#include <inttypes.h>

#include "base/text.h"
#include "base/words.h"
#include "model/findings.h"

typedef struct gp_finding_builder {
    gpuprof_cause cause;
    gp_text message;
    gp_text evidence;
    gp_text fix;
} gp_finding_builder;

/* Adds a sentence, as printf does. */
#define gp_say(text, ...) (gp_text_separate(text, " "), gp_text_printf(text, __VA_ARGS__))

/* Adds an option as it is typed, such as kernels="gemm*" or kernels=["a", "b"]. */
void gp_say_option(gp_text *text, const char *option, const gp_words *values);

/* Points `finding` at the builder's strings. False if memory ran out while it was written. */
bool gp_finding_builder_read(const gp_finding_builder *builder, gpuprof_severity severity,
                             gpuprof_finding *finding);

/* Adds the finding to `findings` and empties the builder. False when out of memory. */
bool gp_finding_builder_file(gp_finding_builder *builder, gpuprof_severity severity,
                             gp_findings *findings);

void gp_finding_builder_clear(gp_finding_builder *builder);

/* A few words, to be used in the statement that makes them: gp_launches(count).text. */
typedef struct gp_phrase {
    char text[48];
} gp_phrase;

gp_phrase gp_counted(uint64_t count, const char *one, const char *many);
gp_phrase gp_launches(uint64_t count);

/* Such as "13.0" for 13000, and empty for 0. */
gp_phrase gp_version(int version);

#endif
