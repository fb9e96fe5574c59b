/* The input is the layout of an NVTX schema, and then a payload. A name must lie within that. */
#include "fuzz.h"
#include "nvtx/payload.h"

enum {
    ENTRIES = 4,
    HAS_ENTRIES_ALIGNMENT_AND_ID = 0x1b0,
    POINTER_FLAGS = 0x102,
    ARRAY_KIND = 0x70,
    REGISTERED_STRING = 80,
};

typedef struct entry {
    uint64_t flags, type, labels[2], length, offset, unused[2];
} entry;

typedef struct schema {
    uint64_t max_alignment;
    entry entries[ENTRIES];
} schema;

/* Only the program can vouch for a pointer, so every string is put into the payload itself. */
static void forbid_pointer(entry *self)
{
    self->flags &= ~(uint64_t)POINTER_FLAGS;
    if (self->type == REGISTERED_STRING)
        self->type = 0;
    if (!(self->flags & ARRAY_KIND) && !self->length)
        self->length = 1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    schema given;

    if (size < sizeof given)
        return 0;
    memcpy(&given, data, sizeof given);
    for (size_t i = 0; i < ENTRIES; i++)
        forbid_pointer(&given.entries[i]);

    struct {
        uint64_t present, name, type, flags;
        const entry *entries;
        uint64_t entry_count, size, max_alignment, id;
    } attributes = {.present = HAS_ENTRIES_ALIGNMENT_AND_ID,
                    .entries = given.entries,
                    .entry_count = ENTRIES,
                    .max_alignment = given.max_alignment,
                    .id = 1};
    gp_payload payload = {gp_payload_register_schema(NULL, (const void *)&attributes),
                          size - sizeof given, (const char *)data + sizeof given};
    gp_payload_name name = gp_payload_find_name(NULL, &payload, 1);

    EXPECT(name.text && !memchr(name.text, '\0', name.length));
    EXPECT(!name.length ||
           (name.text >= payload.bytes && name.text + name.length <= payload.bytes + payload.size));
    return 0;
}
