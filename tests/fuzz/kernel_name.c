/* Each line is a kernel's name. It is demangled as ncu would, and labelled among the others. */
#include "analysis/kernel_label.h"
#include "fuzz.h"
#include "model/demangle.h"
#include "select/demangle/ncu_name.h"

enum {
    MOST_NAMES = 4
};

static void label(const char *demangled, const char *const *namesakes, size_t count)
{
    size_t length;
    const char *start = gp_function_name("_Z", demangled, &length);
    char *name = fuzz_string((const uint8_t *)start, length);
    gp_text text = {0};

    gp_kernel_label_add_among(&text, name, demangled, namesakes, count);
    EXPECT(!text.failed && strlen(gp_text_string(&text)) == text.count);
    gp_text_clear(&text);
    free(name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *input = fuzz_string(data, size);
    char *rest = input;
    char *names[MOST_NAMES] = {NULL};
    size_t count = 0;

    for (const char *line; count < MOST_NAMES && (line = strsep(&rest, "\n")); count++) {
        names[count] = gp_ncu_name(line);
        if (!names[count])
            names[count] = fuzz_string((const uint8_t *)line, strlen(line));
    }
    for (size_t i = 0; i < count; i++)
        label(names[i], (const char *const *)names, count);
    for (size_t i = 0; i < MOST_NAMES; i++)
        free(names[i]);
    free(input);
    return 0;
}
