/*
 * Walks through JSON in memory without building a tree. Set `start`, `at` and `end` to begin. After
 * the first problem no function reads anything, so loops end, and one check of `state` is enough.
 */
#ifndef GP_FORMAT_JSON_READER_H
#define GP_FORMAT_JSON_READER_H

#include <stdint.h>

#include "base/text.h"

enum {
    GP_JSON_MAX_DEPTH = 64
};

typedef enum gp_json_state {
    GP_JSON_GOOD,
    GP_JSON_TRUNCATED,
    GP_JSON_DAMAGED, /* `problem` says how, and `at` where */
    GP_JSON_NO_MEMORY,
} gp_json_state;

typedef struct gp_json_reader {
    const char *start;
    const char *at; /* may be set back to where a value began */
    const char *end;
    gp_text key;
    gp_text string;
    bool just_entered;
    gp_json_state state;
    char problem[200];
} gp_json_reader;

void gp_json_reader_clear(gp_json_reader *json);
void gp_json_reject(gp_json_reader *json, const char *format, ...) GP_PRINTF(2);

/* Records that memory ran out unless `allocated`, and returns `allocated`. */
bool gp_json_allocated(gp_json_reader *json, bool allocated);

/* The first byte of the next token; -1 at the end and after a problem. */
int gp_json_peek(gp_json_reader *json);

/* Enter with '{' or '['. Each time gp_json_next_item() or _member() succeeds, take one value. */
void gp_json_enter(gp_json_reader *json, char bracket);
bool gp_json_next_item(gp_json_reader *json);

/* The member's key, which is valid until the next key is read; NULL past the last member. */
const char *gp_json_next_member(gp_json_reader *json);

/* Goes to a member of the object that begins at `object`. False when it has none by that key. */
bool gp_json_find(gp_json_reader *json, const char *object, const char *key);

void gp_json_skip(gp_json_reader *json);

/* Valid until the next value is read. Never NULL. A NUL or half a surrogate pair becomes U+FFFD. */
const char *gp_json_read_string(gp_json_reader *json);

/* Reads the next value only if it is null. */
bool gp_json_read_null(gp_json_reader *json);

bool gp_json_read_bool(gp_json_reader *json);

/* NaN for null. */
double gp_json_read_real(gp_json_reader *json);

/* A whole number from 0 to `max`, however it is spelt: 1000, 1000.0, 1e3 or "1000". */
uint64_t gp_json_read_count(gp_json_reader *json, uint64_t max);

/* The inverse of gp_json_thousandths(). */
uint64_t gp_json_read_thousandths(gp_json_reader *json);

#endif
