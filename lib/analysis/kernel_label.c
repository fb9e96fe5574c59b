#include "analysis/kernel_label.h"

#include "analysis/kernel_operation.h"
#include "base/spelling.h"

enum {
    MAX_COMPARED = 1024,
    MAX_TWINS = 64,
    MAX_SCANNED = 2048,   /* of each name */
    MAX_WORDS = 2,        /* besides the operation */
    SHORT_ARGUMENTS = 24, /* these are shown whole */
    VAGUE_NAME = 8,       /* a name this short, such as "map", says little by itself */
};

static const char WORD[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

/* The demangled names of the other kernels that the label does not yet rule out. */
typedef struct twins {
    const char *names[MAX_TWINS];
    size_t count;
} twins;

/* The kernel to label. */
typedef struct labelled {
    const char *name;
    const char *demangled_name;
    gp_word operation; /* none unless the kernel is a generic launcher */
    twins others;
    size_t compared; /* namesakes, whether or not they became twins */
} labelled;

static gp_word word_after(const char *place)
{
    place += strcspn(place, WORD);
    return (gp_word){place, strspn(place, WORD)};
}

static bool has_word(const char *name, gp_word wanted)
{
    const char *end = name + strnlen(name, MAX_SCANNED);

    for (const char *at = name; (at = memmem(at, (size_t)(end - at), wanted.start, wanted.length));
         at++) {
        if ((at == name || !strchr(WORD, at[-1])) && strspn(at, WORD) == wanted.length)
            return true;
    }
    return false;
}

static twins twins_with(const twins *all, gp_word shared)
{
    twins some = {.count = 0};

    for (size_t i = 0; i < all->count; i++) {
        if (has_word(all->names[i], shared))
            some.names[some.count++] = all->names[i];
    }
    return some;
}

static bool is_namespace(gp_word each)
{
    return each.start[each.length] == ':' || gp_starts_with(each.start, "anonymous namespace)") ||
           gp_starts_with(each.start, "namespace)");
}

/* The first word that the fewest twins have. A number or a namespace is the last resort. */
static gp_word rarest_word(const char *arguments, const twins *others)
{
    gp_word best = {0};
    size_t best_cost = SIZE_MAX;

    for (gp_word each = word_after(arguments); each.length && each.start < arguments + MAX_SCANNED;
         each = word_after(each.start + each.length)) {
        size_t sharing = twins_with(others, each).count;
        bool poor = each.length < 3 || *each.start <= '9' || is_namespace(each);
        size_t cost = sharing + (poor ? MAX_TWINS : 0);

        if (cost < best_cost && (!others->count || sharing < others->count)) {
            best = each;
            best_cost = cost;
        }
    }
    return best;
}

/* The length of the list that opens at `arguments`, or 0 if it is not short. */
static size_t short_list_length(const char *arguments)
{
    int depth = 0;

    for (size_t i = 0; i < SHORT_ARGUMENTS && arguments[i]; i++) {
        depth += (arguments[i] == '<' || arguments[i] == '(');
        depth -= (arguments[i] == '>' || arguments[i] == ')');
        if (!depth)
            return i + 1;
    }
    return 0;
}

static labelled labelled_of(const char *name, const char *demangled_name)
{
    return (labelled){name, demangled_name, .operation = gp_kernel_operation(name, demangled_name)};
}

/* Whether the operation alone tells the kernel from this namesake. */
static bool computes_otherwise(const labelled *kernel, const char *namesake)
{
    gp_word own = kernel->operation;

    if (!own.length)
        return false;

    gp_word other = gp_kernel_operation(kernel->name, namesake);
    return other.length != own.length || memcmp(other.start, own.start, own.length) != 0;
}

/* Returns false once there is no room for another. */
static bool add_namesake(labelled *kernel, const char *namesake)
{
    if (strcmp(namesake, kernel->demangled_name) != 0 && !computes_otherwise(kernel, namesake))
        kernel->others.names[kernel->others.count++] = namesake;
    return kernel->others.count < MAX_TWINS && ++kernel->compared < MAX_COMPARED;
}

/* Adds the operation, if any, and the words that rule out the twins. `arguments` may be NULL. */
static void add_words(gp_text *text, gp_word operation, const char *arguments, twins others)
{
    bool is_template = !arguments || *arguments == '<';
    gp_word words[1 + MAX_WORDS] = {operation};
    size_t count = operation.length ? 1 : 0;

    for (size_t i = 0; arguments && i < MAX_WORDS && (!count || others.count); i++) {
        gp_word next = rarest_word(arguments, &others);
        if (!next.length)
            break;
        words[count++] = next;
        others = twins_with(&others, next);
    }
    if (!count)
        return;

    gp_text_add(text, is_template ? "<" : "(");
    for (size_t i = 0; i < count; i++) {
        gp_text_add(text, i ? ", " : "");
        gp_text_add_bytes(text, words[i].start, words[i].length);
    }
    gp_text_add(text, is_template ? ">" : ")");
}

static void add_label(gp_text *text, const labelled *kernel)
{
    const char *arguments = gp_kernel_arguments(kernel->name, kernel->demangled_name);
    bool is_vague = !kernel->operation.length && arguments && *arguments == '<' &&
                    strlen(kernel->name) <= VAGUE_NAME;

    if (!kernel->others.count && !is_vague)
        arguments = NULL; /* the name and the operation say enough */

    size_t whole = arguments ? short_list_length(arguments) : 0;
    gp_text_add(text, kernel->name);
    if (whole)
        gp_text_add_bytes(text, arguments, whole);
    else
        add_words(text, kernel->operation, arguments, kernel->others);
}

void gp_kernel_label_add(gp_text *text, const gpuprof_report *report, size_t row)
{
    const gpuprof_kernel *kernels = report->kernels.items;
    labelled kernel = labelled_of(kernels[row].name, kernels[row].demangled_name);

    for (size_t i = 0; i < report->kernels.count; i++) {
        if (strcmp(kernels[i].name, kernel.name) == 0 &&
            !add_namesake(&kernel, kernels[i].demangled_name))
            break;
    }
    add_label(text, &kernel);
}

void gp_kernel_label_add_among(gp_text *text, const char *name, const char *demangled_name,
                               const char *const *namesakes, size_t count)
{
    labelled kernel = labelled_of(name, demangled_name);

    for (size_t i = 0; i < count; i++) {
        if (!add_namesake(&kernel, namesakes[i]))
            break;
    }
    add_label(text, &kernel);
}
