/* The first line is a kernel pattern, and the others are names, which may be mangled. */
#include "select/pattern.h"
#include "fuzz.h"
#include "select/demangle/ncu_name.h"

static void expect_matched_by_its_escape(const char *name)
{
    gp_text escaped = {0};
    gp_pattern *pattern;

    gp_pattern_escape(&escaped, name);
    EXPECT(gp_pattern_new(gp_text_string(&escaped), &pattern) == GPUPROF_OK);
    EXPECT(gp_pattern_matches(pattern, name));
    gp_pattern_free(pattern);
    gp_text_clear(&escaped);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *input = fuzz_string(data, size);
    char *rest = input;
    gp_pattern *pattern;

    if (gp_pattern_new(strsep(&rest, "\n"), &pattern) != GPUPROF_OK)
        EXPECT(strstr(gp_error_message(), "is not valid at character"));
    for (const char *name; (name = strsep(&rest, "\n"));) {
        if (pattern)
            gp_pattern_matches(pattern, name);
        free(gp_ncu_name(name));
        if (*name)
            expect_matched_by_its_escape(name);
    }
    gp_pattern_free(pattern);
    free(input);
    return 0;
}
