#include "nvtx/payload.h"

#include <wchar.h>

#include "nvtx/names.h"

#define UNKNOWN SIZE_MAX

/* nvtxPayloadSchemaEntry_t */
typedef struct schema_entry {
    uint64_t flags;
    uint64_t type;
    const char *labels[2];
    uint64_t length; /* of an array or a string, or the index of the entry that holds that */
    uint64_t offset; /* 0 after the first entry: it follows the one before */
    const void *unused[2];
} schema_entry;

/* nvtxPayloadSchemaAttr_t */
struct gp_schema_attributes {
    uint64_t present; /* HAS_* bits: which of the fields below are set */
    const char *name;
    uint64_t type;
    uint64_t flags;
    const schema_entry *entries;
    size_t entry_count;
    size_t size;
    size_t max_alignment;
    uint64_t id;
};

enum {
    HAS_NAME = 1 << 1,
    HAS_ENTRIES = 1 << 4 | 1 << 5,
    HAS_ALIGNMENT = 1 << 7,
    HAS_ID = 1 << 8,

    IS_POINTER = 1 << 1 | 1 << 8,
    IS_OFFSET = 1 << 2 | 1 << 3,
    ARRAY_KIND = 7 << 4,
    FIXED_ARRAY = 1 << 4,
    ZERO_TERMINATED_ARRAY = 2 << 4,
    COUNTED_ARRAY = 3 << 4,
    IS_MESSAGE = 1 << 10,

    TYPE_STRING = 75,
    TYPE_UTF8_STRING = 76,
    TYPE_UTF32_STRING = 78,
    TYPE_REGISTERED_STRING = 80,
};

/* By NVTX_PAYLOAD_ENTRY_TYPE_*. Each type is aligned to its size. */
/* clang-format off */
static const uint8_t type_sizes[] = {
    [1] = 1, 1, 2, 2, 4, 4, sizeof(long), sizeof(long), 8, 8, /* char to unsigned long long */
    [11] = 1, 1, 2, 2, 4, 4, 8, 8,                            /* int8_t to uint64_t */
    [19] = 4, 8, sizeof(long double), sizeof(size_t), sizeof(void *), sizeof(wchar_t), 1, 2, 4,
    [32] = 1, 16, 16,                                         /* bytes, and 128-bit integers */
    [42] = 2, 4, 8, 16, [50] = 2, [52] = 4,                   /* floating point */
    [68] = 4, 4, [71] = 4, 8, 4, 8,                           /* category, colour, pid and tid */
    [TYPE_STRING] = 1, 1, 2, 4,
    [TYPE_REGISTERED_STRING] = sizeof(void *),
};
/* clang-format on */

/* Where a schema's payloads have their message. */
typedef struct schema {
    const char *name;
    size_t offset; /* UNKNOWN if the payloads have no message that we can read */
    bool is_pointer;
    size_t max_length;
    size_t count_offset; /* of the integer that has the message's length */
    size_t count_size;   /* 0 if there is no such integer */
} schema;

static gp_arena arena;
static gp_map schemas;
static uint64_t next_id = (uint64_t)1 << 32; /* lower ids are the program's to choose */

static uint64_t key_of(const void *domain, uint64_t id)
{
    return gp_hash(&id, sizeof id, (uintptr_t)domain);
}

static bool is_string(const schema_entry *entry)
{
    return entry->type >= TYPE_STRING && entry->type <= TYPE_UTF32_STRING;
}

static bool is_pointer(const schema_entry *entry)
{
    return entry->flags & IS_POINTER || entry->type == TYPE_REGISTERED_STRING ||
           (is_string(entry) && !(entry->flags & ARRAY_KIND) && !entry->length);
}

/* 0 for a type that is a schema or an enumeration of the program's. */
static size_t element_size(const schema_entry *entry)
{
    if (is_pointer(entry))
        return sizeof(void *);
    if (entry->flags & IS_OFFSET || entry->type >= GP_COUNT_OF(type_sizes))
        return 0;
    return type_sizes[entry->type];
}

/* UNKNOWN for an array whose length varies. */
static size_t element_count(const schema_entry *entry)
{
    uint64_t kind = entry->flags & ARRAY_KIND;

    if (is_pointer(entry) || (!kind && !is_string(entry)))
        return 1;
    return kind <= FIXED_ARRAY ? entry->length : UNKNOWN;
}

/* UNKNOWN if the schema does not give it, and an earlier entry's size is not fixed. */
static size_t offset_of(const struct gp_schema_attributes *attributes, size_t index)
{
    size_t limit = attributes->present & HAS_ALIGNMENT ? attributes->max_alignment : 0;
    size_t start = 0;
    size_t end = 0;

    for (size_t i = 0; i <= index; i++) {
        const schema_entry *entry = &attributes->entries[i];
        size_t size = element_size(entry);
        size_t alignment = limit ? GP_MIN(size, limit) : size;

        if (entry->offset || i == 0)
            start = entry->offset;
        else
            start =
                end == UNKNOWN || !size ? UNKNOWN : (end + alignment - 1) / alignment * alignment;
        bool is_fixed = start != UNKNOWN && size && element_count(entry) != UNKNOWN;
        end = is_fixed ? start + size * element_count(entry) : UNKNOWN;
    }
    return start;
}

static void locate_message(schema *self, const struct gp_schema_attributes *attributes,
                           size_t index)
{
    const schema_entry *entry = &attributes->entries[index];
    uint64_t kind = entry->flags & ARRAY_KIND;
    bool is_registered = entry->type == TYPE_REGISTERED_STRING;

    if (!(is_registered || entry->type == TYPE_STRING || entry->type == TYPE_UTF8_STRING) ||
        entry->flags & IS_OFFSET || kind > COUNTED_ARRAY ||
        (is_registered && (kind || entry->flags & IS_POINTER)))
        return;
    if (kind == COUNTED_ARRAY) {
        self->count_size =
            entry->length < index ? element_size(&attributes->entries[entry->length]) : 0;
        if (!self->count_size || self->count_size > sizeof(uint64_t))
            return;
        self->count_offset = offset_of(attributes, entry->length);
    }
    self->is_pointer = is_pointer(entry);
    self->max_length = kind <= FIXED_ARRAY && entry->length ? entry->length : GP_MAX_RANGE_NAME;
    self->offset = offset_of(attributes, index);
}

uint64_t gp_payload_register_schema(const void *domain,
                                    const struct gp_schema_attributes *attributes)
{
    schema found = {.offset = UNKNOWN};

    if (!attributes)
        return 0;
    if (attributes->present & HAS_NAME && attributes->name)
        found.name = gp_nvtx_register_string(attributes->name, strlen(attributes->name));

    bool has_entries = (attributes->present & HAS_ENTRIES) == HAS_ENTRIES && attributes->entries;
    size_t after = has_entries ? attributes->entry_count : 0;
    while (after && !(attributes->entries[after - 1].flags & IS_MESSAGE))
        after--;
    if (after)
        locate_message(&found, attributes, after - 1);

    gp_nvtx_lock();
    uint64_t id = attributes->present & HAS_ID && attributes->id ? attributes->id : next_id++;
    schema *kept = gp_arena_alloc(&arena, sizeof *kept);
    gp_map_value *slot = kept ? gp_map_insert(&schemas, key_of(domain, id)) : NULL;
    if (slot) {
        *kept = found;
        slot->pointer = kept;
    }
    gp_nvtx_unlock();
    return slot ? id : 0;
}

static bool holds(const gp_payload *payload, size_t offset, size_t size)
{
    return payload->bytes && offset != UNKNOWN && offset <= payload->size &&
           size <= payload->size - offset;
}

/* The text is NULL without a message. Reading the length assumes little-endian, as CUDA does. */
static gp_payload_name read_message(const schema *self, const gp_payload *payload)
{
    const char *text = NULL;
    uint64_t length = self->count_size ? 0 : self->max_length;

    if (!holds(payload, self->offset, self->is_pointer ? sizeof text : 0) ||
        !holds(payload, self->count_offset, self->count_size))
        return (gp_payload_name){0};
    memcpy(&length, payload->bytes + self->count_offset, self->count_size);
    if (self->is_pointer) {
        memcpy((void *)&text, payload->bytes + self->offset, sizeof text);
    } else {
        text = payload->bytes + self->offset;
        length = GP_MIN(length, payload->size - self->offset);
    }
    return (gp_payload_name){text, text ? strnlen(text, GP_MIN(length, GP_MAX_RANGE_NAME)) : 0};
}

gp_payload_name gp_payload_find_name(const void *domain, const gp_payload *payloads, size_t count)
{
    const char *schema_name = "";

    for (size_t i = payloads ? count : 0; i-- > 0;) {
        gp_nvtx_lock();
        const gp_map_value *slot = gp_map_find(&schemas, key_of(domain, payloads[i].schema_id));
        const schema *known = slot ? slot->pointer : NULL;
        gp_nvtx_unlock();

        gp_payload_name message = known ? read_message(known, &payloads[i]) : (gp_payload_name){0};
        if (message.text)
            return message;
        if (known && known->name)
            schema_name = known->name;
    }
    return (gp_payload_name){schema_name, strlen(schema_name)};
}
