/*
 * NVTX's payload extension, in which a range's name is a field of a struct that a schema describes.
 * CUDA 12 has no header for the extension, so the layouts of its version 0x0104 are declared here.
 */
#ifndef GP_NVTX_PAYLOAD_H
#define GP_NVTX_PAYLOAD_H

#include <stddef.h>
#include <stdint.h>

/* nvtxPayloadData_t */
typedef struct gp_payload {
    uint64_t schema_id;
    size_t size;
    const char *bytes;
} gp_payload;

typedef struct gp_payload_name {
    const char *text; /* needs no NUL */
    size_t length;
} gp_payload_name;

struct gp_schema_attributes;

/* nvtxPayloadSchemaRegister(). Returns the schema's id, or 0. */
uint64_t gp_payload_register_schema(const void *domain,
                                    const struct gp_schema_attributes *attributes);

/* The last message in the payloads, or else the name of one of their schemas, or else "". */
gp_payload_name gp_payload_find_name(const void *domain, const gp_payload *payloads, size_t count);

#endif
