#include "analysis/kernel_label.h"

#include "base/spelling.h"

enum {
    MAX_TWINS = 64,
    MAX_SCANNED = 2048, /* of each name */
    MAX_WORDS = 2,
    SHORT_ARGUMENTS = 24, /* these are shown whole */
    VAGUE_NAME = 8,       /* such as CUTLASS's "Kernel2", which says nothing by itself */
};

static const char WORD[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

/* The demangled names of the other kernels that the label does not yet rule out. */
typedef struct twins {
    const char *names[MAX_TWINS];
    size_t count;
} twins;

typedef struct word {
    const char *start;
    size_t length;
} word;

static word word_after(const char *place)
{
    place += strcspn(place, WORD);
    return (word){place, strspn(place, WORD)};
}

static bool has_word(const char *name, word wanted)
{
    const char *end = name + strnlen(name, MAX_SCANNED);

    for (const char *at = name; (at = memmem(at, (size_t)(end - at), wanted.start, wanted.length));
         at++) {
        if ((at == name || !strchr(WORD, at[-1])) && strspn(at, WORD) == wanted.length)
            return true;
    }
    return false;
}

static twins twins_with(const twins *all, word shared)
{
    twins some = {.count = 0};

    for (size_t i = 0; i < all->count; i++) {
        if (has_word(all->names[i], shared))
            some.names[some.count++] = all->names[i];
    }
    return some;
}

static bool is_namespace(word each)
{
    return each.start[each.length] == ':' || gp_starts_with(each.start, "anonymous namespace)") ||
           gp_starts_with(each.start, "namespace)");
}

/* The first word that the fewest twins have. A number or a namespace is the last resort. */
static word rarest_word(const char *arguments, const twins *others)
{
    word best = {0};
    size_t best_cost = SIZE_MAX;

    for (word each = word_after(arguments); each.length && each.start < arguments + MAX_SCANNED;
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

/* Returns false once there is no room for another. */
static bool add_twin(twins *found, const char *demangled_name, const char *namesake)
{
    if (strcmp(namesake, demangled_name) != 0)
        found->names[found->count++] = namesake;
    return found->count < MAX_TWINS;
}

/* What follows the name in the demangled one, from "<" or "("; NULL when nothing does. */
static const char *arguments_of(const char *name, const char *demangled_name)
{
    size_t length = strlen(name);

    for (const char *at = demangled_name;
         length && (at = strstr(at, name)) && at < demangled_name + MAX_SCANNED; at++) {
        if (at[length] == '<' || at[length] == '(')
            return at + length;
    }
    return NULL;
}

static void add_label(gp_text *text, const char *name, const char *demangled_name, twins others)
{
    const char *arguments = arguments_of(name, demangled_name);

    gp_text_add(text, name);
    if (!arguments || (!others.count && (*arguments != '<' || strlen(name) > VAGUE_NAME)))
        return;

    size_t whole = short_list_length(arguments);
    if (whole) {
        gp_text_add_bytes(text, arguments, whole);
        return;
    }

    size_t words = 0;
    for (word next; words < MAX_WORDS && (!words || others.count) &&
                    (next = rarest_word(arguments, &others)).length;
         words++) {
        gp_text_add_bytes(text, words ? ", " : arguments, words ? 2 : 1);
        gp_text_add_bytes(text, next.start, next.length);
        others = twins_with(&others, next);
    }
    if (words)
        gp_text_add(text, *arguments == '<' ? ">" : ")");
}

void gp_kernel_label_add(gp_text *text, const gpuprof_report *report, size_t row)
{
    const gpuprof_kernel *kernel = &report->kernels.items[row];
    twins others = {.count = 0};

    for (size_t i = 0; i < report->kernels.count; i++) {
        const gpuprof_kernel *other = &report->kernels.items[i];
        if (strcmp(other->name, kernel->name) == 0 &&
            !add_twin(&others, kernel->demangled_name, other->demangled_name))
            break;
    }
    add_label(text, kernel->name, kernel->demangled_name, others);
}

void gp_kernel_label_add_among(gp_text *text, const char *name, const char *demangled_name,
                               const char *const *namesakes, size_t count)
{
    twins others = {.count = 0};

    for (size_t i = 0; i < count; i++) {
        if (!add_twin(&others, demangled_name, namesakes[i]))
            break;
    }
    add_label(text, name, demangled_name, others);
}
