#include "format/disassembly.h"

#include "cubin/nvdisasm.h"

/* Each takes a run of nvdisasm. */
enum {
    MOST_FUNCTIONS = 32
};

static int compare_functions(const gpuprof_instruction *a, const gpuprof_instruction *b)
{
    int order = strcmp(a->cubin, b->cubin);

    return order ? order : strcmp(a->function, b->function);
}

static int compare_places(const void *left, const void *right)
{
    const gpuprof_instruction *a = *(const gpuprof_instruction *const *)left;
    const gpuprof_instruction *b = *(const gpuprof_instruction *const *)right;
    int order = compare_functions(a, b);

    return order ? order : GP_COMPARE(a->offset, b->offset);
}

static bool has_code(const gpuprof_instruction *row)
{
    const size_t digits = 2 * (size_t)GP_INSTRUCTION_BYTES;

    return row->offset % GP_INSTRUCTION_BYTES == 0 &&
           strspn(row->code, "0123456789abcdef") == digits && !row->code[digits];
}

static gp_sass sass_of(const gpuprof_instruction *row)
{
    gp_sass sass = {.offset = row->offset, .text = ""};

    for (size_t i = 0; i < sizeof sass.code; i++)
        sass.code[i] =
            (unsigned char)strtoul((char[]){row->code[2 * i], row->code[2 * i + 1], 0}, NULL, 16);
    return sass;
}

bool gp_disassembly_make(gp_disassembly *disassembly, const gpuprof_report *report, size_t kernel,
                         const char *nvdisasm)
{
    const gpuprof_device *gpu = gp_report_device(report, report->kernels.items[kernel].device);
    gp_row_span rows = gp_report_instructions_of(report, kernel);
    GP_ARRAY(const gpuprof_instruction *) known = {0};

    *disassembly = (gp_disassembly){rows, calloc(rows.end - rows.first + 1, sizeof(char *)),
                                    .has_failed = false};

    gp_sass *sass = calloc(rows.end - rows.first + 1, sizeof *sass);
    bool works = sass && disassembly->texts;
    for (size_t row = rows.first; works && row < rows.end; row++) {
        disassembly->texts[row - rows.first] = "";
        if (!has_code(&report->instructions.items[row]))
            continue;
        disassembly->has_code = true;
        if (nvdisasm && gpu)
            works = gp_array_push(&known, &report->instructions.items[row]);
    }
    gp_array_sort(&known, compare_places);

    size_t end = 0;
    for (size_t runs = 0; works && end < known.count && runs < MOST_FUNCTIONS; runs++) {
        size_t first = end;

        for (; end < known.count && !compare_functions(known.items[first], known.items[end]); end++)
            sass[end] = sass_of(known.items[end]);
        gp_nvdisasm_run(nvdisasm, (int)(gpu->compute_major % 100 * 10 + gpu->compute_minor % 10),
                        sass + first, end - first, &disassembly->arena);
    }
    disassembly->has_failed = end > 0;
    for (size_t i = 0; i < end; i++) {
        disassembly->texts[known.items[i] - report->instructions.items - rows.first] = sass[i].text;
        disassembly->has_failed &= !*sass[i].text;
    }
    gp_array_clear(&known);
    free(sass);
    return works;
}

void gp_disassembly_clear(gp_disassembly *disassembly)
{
    free((void *)disassembly->texts);
    gp_arena_clear(&disassembly->arena);
}
