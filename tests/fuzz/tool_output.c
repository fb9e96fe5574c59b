/*
 * The input is what addr2line and nvdisasm print. This file takes the place of base/child.c, so
 * that no process is started.
 */
#include "base/array.h"
#include "base/child.h"
#include "cubin/nvdisasm.h"
#include "fuzz.h"
#include "origins/source_lines.h"

static const uintptr_t addresses[] = {0x1139, 0x1150, 0x2000};
static char *output;

bool gp_child_start(gp_child *child, char *const *arguments, int input)
{
    (void)arguments;
    (void)input;
    child->output = fmemopen(output, strlen(output), "r");
    return child->output != NULL;
}

bool gp_child_read_line(const gp_child *child, char **line, size_t *size)
{
    if (getline(line, size, child->output) < 0)
        return false;
    (*line)[strcspn(*line, "\n")] = '\0';
    return true;
}

void gp_child_finish(const gp_child *child)
{
    fclose(child->output);
}

static void check_line(void *unused, const gp_source_line *line)
{
    (void)unused;
    EXPECT(line->address < GP_COUNT_OF(addresses) && line->line);
    EXPECT(strstr(output, line->file) && (!line->function || strstr(output, line->function)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    gp_sass instructions[] = {{.offset = 0}, {.offset = 0x20}, {.offset = 0x20}, {.offset = 0x50}};
    gp_arena arena = {0};

    output = fuzz_string(data, size);
    (void)gp_addr2line_read_lines("", addresses, GP_COUNT_OF(addresses), check_line, NULL);
    gp_nvdisasm_run("", 90, instructions, GP_COUNT_OF(instructions), &arena);
    for (size_t i = 0; i < GP_COUNT_OF(instructions); i++)
        EXPECT(!instructions[i].text || strstr(output, instructions[i].text));
    gp_arena_clear(&arena);
    free(output);
    return 0;
}
