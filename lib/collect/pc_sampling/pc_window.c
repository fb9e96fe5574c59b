#include "collect/pc_sampling/pc_window.h"

#include "cubin/cubin.h"

static uint64_t key_of_name(const char *name)
{
    return gp_hash_string(name, 0);
}

static gp_pc_kernel *find_in(const gp_map *map, uint64_t key)
{
    const gp_map_value *known = gp_map_find(map, key);

    return known ? known->pointer : NULL;
}

void gp_pc_window_begin(gp_pc_window *window)
{
    window->number++;
    window->has_graph = window->has_unwanted = false;
}

gp_pc_kernel *gp_pc_window_kernel(gp_pc_window *window, const gp_call *call)
{
    gp_map_value *known =
        call->target ? gp_map_insert(&window->by_target, (uintptr_t)call->target) : NULL;
    if (!known || known->pointer)
        return known ? known->pointer : NULL;

    const char *name = gp_strings_intern(&window->codes->names, call->symbol);
    gp_map_value *newest = gp_map_insert(&window->by_name, key_of_name(call->symbol));
    gp_pc_kernel *added = gp_arena_alloc(&window->arena, sizeof *added);
    if (!name || !newest || !added || !gp_array_push(&window->kernels, added))
        return NULL;
    *added = (gp_pc_kernel){name, newest->pointer, .target = call->target};
    return known->pointer = newest->pointer = added;
}

static bool looks_alike(const gp_pc_kernel *a, const gp_pc_kernel *b)
{
    return !a->code || !b->code || a->crc == b->crc;
}

static bool clashes_with(const gp_pc_kernel *member, const gp_pc_kernel *kernel, bool is_wanted)
{
    bool has_same_code = member == kernel || (kernel->code && member->code == kernel->code);

    return looks_alike(member, kernel) &&
           (member->is_wanted != is_wanted || (is_wanted && !has_same_code));
}

bool gp_pc_window_clashes(const gp_pc_window *window, const gp_pc_kernel *kernel, gp_pc_wish wish)
{
    bool is_wanted = wish == GP_PC_WANTED;

    if (wish == GP_PC_NEVER_WANTED)
        return false;
    if (!kernel)
        return !is_wanted || window->has_unwanted;
    if (!is_wanted && window->has_graph)
        return true;
    if (kernel->window == window->number && kernel->is_wanted == is_wanted)
        return false;
    for (const gp_pc_kernel *each = find_in(&window->by_name, key_of_name(kernel->name)); each;
         each = each->namesake) {
        if (each->window == window->number && clashes_with(each, kernel, is_wanted))
            return true;
    }
    return false;
}

void gp_pc_window_admit(gp_pc_window *window, gp_pc_kernel *kernel, gp_pc_wish wish)
{
    window->has_unwanted |= wish == GP_PC_UNWANTED;
    if (!kernel) {
        window->has_graph = true;
        return;
    }
    kernel->is_wanted =
        wish == GP_PC_WANTED || (kernel->window == window->number && kernel->is_wanted);
    kernel->window = window->number;
}

/* `image` is the cubin's, which may last only for this call unless `cubin` has it too. */
static gp_pc_code *intern_code(gp_pc_window *window, const char *kernel, const char *function,
                               const gp_cubin *cubin, gp_bytes image)
{
    gp_pc_code code = {kernel, function, .device = window->device};
    bool lacks_lines = cubin && !cubin->has_lines;

    if (cubin && cubin->image.data) {
        code.hash = cubin->hash;
        image = code.cubin = cubin->image;
    } else {
        code.no_lines_cause = lacks_lines ? GPUPROF_CAUSE_NO_LINE_INFO : GPUPROF_CAUSE_UNSEEN_CUBIN;
    }
    code.instructions = gp_cubin_find_function(image, function).code;
    if (!code.hash && code.instructions.data)
        code.hash = gp_hash(code.instructions.data, code.instructions.size, 0);
    return gp_pc_codes_intern(window->codes, &code);
}

void gp_pc_window_note_launched(gp_pc_window *window, const gp_module_event *event)
{
    gp_pc_kernel *kernel = find_in(&window->by_target, (uintptr_t)event->launch->target);

    if (!kernel || kernel->code || !event->cubin)
        return;
    kernel->module = event->module.id;
    kernel->crc = event->cubin->crc;
    kernel->code =
        intern_code(window, kernel->name, kernel->name, event->cubin, event->module.cubin);
}

/* The driver may give the handles of its functions to others. */
void gp_pc_window_note_unloaded(gp_pc_window *window, uint32_t module)
{
    for (size_t i = window->kernels.count; i-- > 0;) {
        const gp_pc_kernel *each = window->kernels.items[i];

        if (each->code && each->module != module)
            continue;
        gp_map_remove(&window->by_target, (uintptr_t)each->target);
        window->kernels.items[i] = window->kernels.items[--window->kernels.count];
    }
}

gp_pc_code *gp_pc_window_code(gp_pc_window *window, const gp_pc_kernel *kernel,
                              const char *function)
{
    const gp_pc_code *own = kernel->code;

    if (!own)
        return intern_code(window, kernel->name, function, NULL, (gp_bytes){0});
    if (strcmp(function, own->function) == 0)
        return kernel->code;

    gp_cubin cubin = {kernel->crc, own->hash, own->cubin,
                      own->no_lines_cause != GPUPROF_CAUSE_NO_LINE_INFO};
    return intern_code(window, kernel->name, function, &cubin, (gp_bytes){0});
}

static gp_pc_code *unseen_code(gp_pc_window *window, const char *name)
{
    return intern_code(window, name, name, NULL, (gp_bytes){0});
}

/* What the direct launches of one name and CRC have in common. */
typedef struct launches {
    bool any;
    bool any_is_wanted;
    gp_pc_code *code; /* NULL if they have several, or none that is known */
} launches;

static launches find_launches(const gp_pc_window *window, const gp_pc_samples *samples,
                              bool in_any_window)
{
    launches found = {0};

    for (const gp_pc_kernel *each = find_in(&window->by_name, key_of_name(samples->function)); each;
         each = each->namesake) {
        if (in_any_window ? !each->code : each->window != window->number)
            continue;
        if (each->code && each->crc != samples->crc)
            continue;
        found.code = !found.any || found.code == each->code ? each->code : NULL;
        found.any = true;
        found.any_is_wanted |= each->is_wanted;
    }
    return found;
}

/* A node of a graph is taken to be of the one cubin that looks like it, of all that were seen. */
static gp_pc_code *guess_code(gp_pc_window *window, const gp_pc_samples *samples)
{
    bool is_ambiguous;
    const gp_cubin *cubin = gp_cubins_find(samples->crc, samples->function, &is_ambiguous);
    gp_pc_code *code = find_launches(window, samples, true).code;

    if (is_ambiguous)
        return unseen_code(window, samples->function);
    return code ? code
                : intern_code(window, samples->function, samples->function, cubin, (gp_bytes){0});
}

/* CUPTI has a string for each module's function, so a second one betrays a twin in a graph. */
static gp_pc_code *watch_for_twin(const gp_pc_window *window, gp_pc_code *code,
                                  const gp_pc_samples *samples)
{
    if (!code || !code->instructions.data)
        return code;
    code->is_mixed |= code->named_in == window->number && code->cupti_name != samples->function;
    code->named_in = window->number;
    code->cupti_name = samples->function;
    return code;
}

gp_pc_code *gp_pc_window_owner(gp_pc_window *window, const gp_pc_samples *samples)
{
    launches direct = find_launches(window, samples, false);

    if (direct.any && !direct.any_is_wanted)
        return NULL;
    if (window->has_graph)
        return watch_for_twin(window, direct.code ? direct.code : guess_code(window, samples),
                              samples);
    return direct.code || !direct.any ? direct.code : unseen_code(window, samples->function);
}

void gp_pc_window_clear(gp_pc_window *window)
{
    gp_map_clear(&window->by_target);
    gp_map_clear(&window->by_name);
    gp_array_clear(&window->kernels);
    gp_arena_clear(&window->arena);
}
