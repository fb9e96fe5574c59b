#include "origins/torch_records.h"

#include "base/library.h"
#include "origins/store.h"

enum {
    SCOPES = 10,
    TENSOR_TAG = 1,
    INLINE_DIMENSIONS = 5,
    MAX_DIMENSIONS = 64,
    SEARCHED_WORDS = 40, /* of a RecordFunction and of a TensorImpl */
    NEARBY_BYTES =
        8192, /* the dispatcher has an operator's arguments and its record in one frame */
    MOST_SEARCHES = 1000, /* before we say that the arguments cannot be found */
};

/* at::RecordFunctionCallback, with room for flags that later releases may add. */
typedef struct observer {
    void (*start)(void);
    void (*end)(const gp_torch_record *record, void *context);
    double sampling_probability;
    bool scopes[SCOPES];
    bool needs_inputs;
    char spare[29];
} observer;

/* c10::IValue. */
typedef struct argument {
    const char *tensor; /* its c10::TensorImpl */
    uint32_t tag;
    uint32_t padding;
} argument;

/* Three members that follow each other in at::RecordFunction. */
typedef struct record_inputs {
    int64_t sequence;
    const argument *arguments;
    size_t count;
} record_inputs;

/* c10::impl::SizesAndStrides. */
typedef struct tensor_sizes {
    size_t dimensions;
    union {
        const int64_t *outside;
        int64_t inside[2 * INLINE_DIMENSIONS]; /* the sizes, and then the strides */
    };
} tensor_sizes;

static struct {
    uint64_t (*add_callback)(observer);
    void (*remove_callback)(uint64_t);
    const char *(*name)(const gp_torch_record *);
    size_t (*count_inputs)(const gp_torch_record *);
    const char *undefined_tensor;
} torch;

static size_t sizes_offset;
static atomic_size_t inputs_offset; /* 0 until it has been found */
static atomic_uint searches;
static gp_torch_callback *_Atomic callbacks[SCOPES][2];

/* The undefined tensor has one dimension, of size 0 and stride 1. */
static bool find_sizes(void)
{
    static const tensor_sizes undefined = {1, .inside = {[INLINE_DIMENSIONS] = 1}};

    for (sizes_offset = 0; sizes_offset < SEARCHED_WORDS / 2 * sizeof(void *);
         sizes_offset += sizeof(void *)) {
        if (memcmp(torch.undefined_tensor + sizes_offset, &undefined,
                   offsetof(tensor_sizes, inside[INLINE_DIMENSIONS + 1])) == 0)
            return true;
    }
    return false;
}

static void note_unknown_layout(void)
{
    gp_store_note_obstacle(GP_OBSTACLE_TORCH,
                           "Its records of operators are not laid out as those of PyTorch 2.3 to "
                           "2.11.");
}

bool gp_torch_find(void)
{
    static bool is_found;
    gp_object object;

    if (is_found || gp_store_obstacle(GP_OBSTACLE_TORCH) ||
        !gp_object_named("libtorch_cpu.so", &object))
        return is_found;

    void *library = gp_library_open(object.path, RTLD_LAZY | RTLD_NOLOAD);
#define FIND(member, name) gp_library_find(library, name, (void *)&torch.member)
    is_found = library &&
               FIND(add_callback, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE") &&
               FIND(remove_callback, "_ZN2at14removeCallbackEm") &&
               FIND(name, "_ZNK2at14RecordFunction4nameEv") &&
               FIND(count_inputs, "_ZNK2at14RecordFunction10num_inputsEv") &&
               FIND(undefined_tensor, "_ZN3c1019UndefinedTensorImpl10_singletonE") && find_sizes();
#undef FIND
    if (!is_found)
        note_unknown_layout();
    return is_found;
}

/*
 * A start callback returns a std::unique_ptr, which is null for us. The caller passes its address:
 * on x86-64 as a first argument, and on Arm in the register x8, which C cannot name as an argument.
 */
#if defined(__aarch64__)
#define START_CALLBACK(name, scope)                                                      \
    __attribute__((used)) static void name##_body(const gp_torch_record *record)         \
    {                                                                                    \
        callbacks[scope][0](record);                                                     \
    }                                                                                    \
    __attribute__((visibility("hidden"))) void name(void);                               \
    __asm__(".pushsection .text\n.balign 4\n" #name ": hint 34\nstr xzr, [x8]\nb " #name \
            "_body\n.popsection");
#else
#define START_CALLBACK(name, scope)                                   \
    static void **name(void **context, const gp_torch_record *record) \
    {                                                                 \
        callbacks[scope][0](record);                                  \
        *context = NULL;                                              \
        return context;                                               \
    }
#endif

#define CALLBACKS(name, scope)                                           \
    START_CALLBACK(start_##name, scope)                                  \
    static void end_##name(const gp_torch_record *record, void *context) \
    {                                                                    \
        (void)context;                                                   \
        callbacks[scope][1](record);                                     \
    }
CALLBACKS(operator, GP_TORCH_OPERATOR)
CALLBACKS(backward, GP_TORCH_BACKWARD)
CALLBACKS(user, GP_TORCH_USER)

uint64_t gp_torch_observe(gp_torch_scope scope, gp_torch_callback *start, gp_torch_callback *end)
{
    static const observer observers[SCOPES] = {
        [GP_TORCH_OPERATOR] = {(void (*)(void))start_operator, end_operator, .needs_inputs = true},
        [GP_TORCH_BACKWARD] = {(void (*)(void))start_backward, end_backward, .needs_inputs = false},
        [GP_TORCH_USER] = {(void (*)(void))start_user, end_user, .needs_inputs = false},
    };
    observer added = observers[scope];

    callbacks[scope][0] = start;
    callbacks[scope][1] = end;
    added.sampling_probability = 1;
    added.scopes[scope] = true;
    return torch.add_callback(added);
}

void gp_torch_stop_observing(uint64_t handle)
{
    torch.remove_callback(handle);
}

const char *gp_torch_record_name(const gp_torch_record *record)
{
    return torch.name(record);
}

static record_inputs inputs_at(const gp_torch_record *record, size_t offset)
{
    record_inputs inputs;

    memcpy(&inputs, (const char *)record + offset, sizeof inputs);
    return inputs;
}

/* Unused parts of a record hold old data, so a match counts only if it is the only one. */
static void find_inputs(const gp_torch_record *record)
{
    size_t count = torch.count_inputs(record);
    size_t matches = 0;
    size_t found = 0;

    for (size_t word = 1; count && word < SEARCHED_WORDS; word++) {
        record_inputs inputs = inputs_at(record, word * sizeof(void *));

        if (inputs.count == count && inputs.sequence >= -1 && inputs.sequence < INT64_C(1) << 40 &&
            (uintptr_t)inputs.arguments - (uintptr_t)record + NEARBY_BYTES <
                2 * (size_t)NEARBY_BYTES) {
            found = word * sizeof(void *);
            matches++;
        }
    }
    if (matches == 1)
        inputs_offset = found;
    else if (++searches == MOST_SEARCHES)
        note_unknown_layout();
}

int64_t gp_torch_record_sequence(const gp_torch_record *record)
{
    return inputs_offset ? inputs_at(record, inputs_offset).sequence : -1;
}

size_t gp_torch_record_shapes(const gp_torch_record *record, int64_t *numbers, size_t most)
{
    if (!inputs_offset && searches < MOST_SEARCHES)
        find_inputs(record);
    if (!inputs_offset)
        return 0;

    /* A call from the interpreter of TorchScript shows its whole stack, with the arguments last. */
    record_inputs inputs = inputs_at(record, inputs_offset);
    size_t first = inputs.count - GP_MIN(inputs.count, torch.count_inputs(record));
    size_t written = 0;

    for (size_t i = first; i < inputs.count; i++) {
        const argument *each = &inputs.arguments[i];
        tensor_sizes sizes = {0};

        if (each->tag == TENSOR_TAG && each->tensor != torch.undefined_tensor)
            memcpy(&sizes, each->tensor + sizes_offset, sizeof sizes);
        if (sizes.dimensions > MAX_DIMENSIONS || written + 1 + sizes.dimensions > most)
            return 0;
        numbers[written++] = (int64_t)sizes.dimensions;
        memcpy(numbers + written,
               sizes.dimensions > INLINE_DIMENSIONS ? sizes.outside : sizes.inside,
               sizes.dimensions * sizeof *numbers);
        written += sizes.dimensions;
    }
    return written;
}
