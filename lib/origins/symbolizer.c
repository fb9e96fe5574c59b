#include "origins/symbolizer.h"

#include "model/demangle.h"
#include "origins/aten_names.h"
#include "origins/native_frames.h"
#include "origins/python.h"
#include "origins/source_lines.h"
#include "origins/store.h"

/* What is at one call. The strings are the store's. */
typedef struct place {
    uintptr_t address;
    bool wants_lines;
    const char *symbol; /* NULL in a framework's object */
    const char *op;
    const char *backward;
    GP_ARRAY(gp_source_line) lines;
} place;

typedef GP_ARRAY(place) places;

static const char *store(const char *string)
{
    return string ? gp_store_string(string, strlen(string)) : NULL;
}

/* A return address lies just past its call, and perhaps in the next line or function. */
static uintptr_t call_before(uintptr_t return_address)
{
    return return_address - 1;
}

static int compare_places(const void *a, const void *b)
{
    return GP_COMPARE(((const place *)a)->address, ((const place *)b)->address);
}

static gp_native_stack *unnamed_stack_of(const gp_call_path *path)
{
    gp_native_stack *stack = (gp_native_stack *)path->native;

    return stack && !stack->is_named ? stack : NULL;
}

/* Each address once, in their order. False when out of memory. */
static bool list_places(const gp_call_path *const *paths, size_t count, places *list)
{
    gp_map listed = {0}; /* a place in the list, plus 1 */
    bool works = true;

    for (size_t i = 0; works && i < count; i++) {
        const gp_native_stack *stack = unnamed_stack_of(paths[i]);

        for (size_t depth = 0; works && stack && depth < stack->depth; depth++) {
            gp_map_value *known = gp_map_insert(&listed, stack->addresses[depth]);

            if (known && !known->number &&
                gp_array_push(list, (place){.address = call_before(stack->addresses[depth])}))
                known->number = list->count;
            works = known && known->number && list->items;
            if (works)
                list->items[known->number - 1].wants_lines |= stack->wants_frames;
        }
    }
    gp_map_clear(&listed);
    gp_array_sort(list, compare_places);
    return works;
}

static void add_line(void *first, const gp_source_line *line)
{
    place *at = (place *)first + line->address;

    (void)gp_array_push(&at->lines, (gp_source_line){.function = store(line->function),
                                                     .file = store(line->file),
                                                     .line = line->line});
}

static void read_file(const gp_elf *elf, uintptr_t base, bool is_programs, place *first,
                      size_t count)
{
    uintptr_t *addresses = calloc(count, sizeof *addresses);
    const char **symbols = calloc(count, sizeof *symbols);

    for (size_t i = 0; addresses && i < count; i++)
        addresses[i] = first[i].address - base;
    if (addresses && symbols)
        gp_elf_name_functions(elf, !is_programs, addresses, count, symbols);
    for (size_t i = 0; symbols && i < count; i++) {
        if (!symbols[i])
            continue;
        first[i].op = gp_aten_operator(symbols[i], elf);
        first[i].backward = gp_aten_backward_node(symbols[i]);
        first[i].symbol = is_programs ? store(symbols[i]) : NULL;
    }
    if (addresses && is_programs && gp_elf_section(elf->file, ".debug_line").data &&
        !gp_libdw_read_lines(elf->path, addresses, count, add_line, first))
        gp_addr2line_read_lines(elf->path, addresses, count, add_line, first);
    free(addresses);
    free((void *)symbols);
}

/* Names the places of one object, from `first` on, and returns how many those are. */
static size_t name_object(place *first, size_t most)
{
    bool wants_lines = first->wants_lines;
    size_t count = 1;
    gp_object object;
    gp_elf elf;

    if (!gp_object_at(first->address, &object))
        return 1;
    for (; count < most && first[count].address < object.end; count++)
        wants_lines |= first[count].wants_lines;

    bool is_programs = wants_lines && !gp_is_frameworks_object(object.path) &&
                       object.start != gp_python.interpreter.start;
    if ((is_programs || strcmp(basename(object.path), "libtorch_cpu.so") == 0) &&
        gp_elf_open(&elf, &object)) {
        read_file(&elf, object.base, is_programs, first, count);
        gp_elf_close(&elf);
    }
    return count;
}

static gp_frame frame_of(const gp_source_line *line)
{
    char *demangled = gp_demangle(line->function);
    size_t length;
    const char *name = gp_native_function_name(line->function, demangled, &length);
    gp_frame frame = {NULL, line->file, gp_store_string(name, length), line->line, GP_AUTHOR_USER};

    free(demangled);
    return frame;
}

typedef struct stack_naming {
    gp_native_stack *stack;
    const char *device_stub;   /* the function that the next frame has called, if it is one */
    GP_ARRAY(gp_frame) frames; /* the program's own, innermost first */
} stack_naming;

static void add_frames(stack_naming *self, const place *at)
{
    for (size_t i = 0; at->symbol && i < GP_MAX(at->lines.count, 1); i++) {
        gp_source_line line = at->lines.count ? at->lines.items[i] : (gp_source_line){0};

        if (!line.function || i + 1 == at->lines.count)
            line.function = at->symbol;
        if (!gp_is_frameworks_function(line.function, line.file) &&
            (self->frames.count ||
             !gp_is_kernel_stub(line.function, self->device_stub, self->stack->kernel)))
            (void)gp_array_push(&self->frames, frame_of(&line));
        self->device_stub = gp_device_stub_name(line.function, line.file, self->device_stub);
    }
}

static void name_stack(gp_native_stack *stack, const places *list)
{
    stack_naming naming = {stack, NULL, {0}};
    gp_native_names *names = &stack->names;

    for (size_t depth = 0; depth < stack->depth; depth++) {
        const place *at = bsearch(&(place){.address = call_before(stack->addresses[depth])},
                                  list->items, list->count, sizeof *at, compare_places);

        names->op = names->op ? names->op : at->op;
        names->backward = names->backward ? names->backward : at->backward;
        if (stack->wants_frames)
            add_frames(&naming, at);
    }
    while (naming.frames.count) {
        gp_frame frame = naming.frames.items[--naming.frames.count];

        frame.caller = names->stack;
        names->stack = gp_store_frame(&frame);
    }
    gp_array_clear(&naming.frames);
    stack->is_named = true;
}

static bool is_still_loaded(const gp_native_stack *stack)
{
    return !stack->wants_frames ||
           gp_objects_identify(stack->addresses, stack->depth) == stack->objects;
}

void gp_symbolizer_run(const gp_call_path *const *paths, size_t count)
{
    places list = {0};

    if (list_places(paths, count, &list) && list.count) {
        for (size_t i = 0; i < list.count;)
            i += name_object(&list.items[i], list.count - i);
        for (size_t i = 0; i < count; i++) {
            gp_native_stack *stack = unnamed_stack_of(paths[i]);

            if (stack && is_still_loaded(stack))
                name_stack(stack, &list);
        }
    }
    for (size_t i = 0; i < list.count; i++)
        gp_array_clear(&list.items[i].lines);
    gp_array_clear(&list);
}
