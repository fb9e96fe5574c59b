/*
 * run.sh links this to the target `report`. A random change to JSON mostly breaks its syntax, and
 * then nothing beyond the reader runs. So most changes replace one value and leave the rest.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

#define TEN(text) text text text text text text text text text text

static const char *const odd_numbers[] = {
    "0",
    "1",
    "2",
    "-1",
    "null",
    "0.5",
    "100",
    "1e-300",
    "1e308",
    "1000000000",
    "2147483647",
    "4294967295",
    "9223372036854775807",
    "18446744073709551615",
};

static const char *const odd_strings[] = {
    "\"\"",
    "\"\\u001b[2J\\n\"",
    "\"%s%n\"",
    "\"\xff\xc0\"",
    "\"<(<\"",
    "\"" TEN(TEN("\\u0001\\\"\x7f")) "\"",
    "\"" TEN(TEN("\xf0\x9f\x98\x80\xc3\xa9")) "\"",
};

typedef struct value {
    size_t start;
    size_t end;
} value;

/* The first value of a member from `at` on. It is empty if there is none, or it is a container. */
static value value_after(const uint8_t *data, size_t size, size_t at)
{
    const uint8_t *key_end = memmem(data + at, size - at, "\":", 2);
    size_t start = key_end ? (size_t)(key_end - data) + 2 : size;

    while (start < size && (data[start] == ' ' || data[start] == '['))
        start++;

    bool is_string = start < size && data[start] == '"';
    size_t end = start + is_string;
    while (end < size && !strchr(is_string ? "\"" : ",{}]\n", data[end]))
        end += 1 + (data[end] == '\\');
    return (value){start, GP_MIN(end + is_string, size)};
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    if (!size || rand_r(&seed) % 5 == 0)
        return LLVMFuzzerMutate(data, size, capacity);

    value old = value_after(data, size, (size_t)rand_r(&seed) % size);
    size_t pick = (size_t)rand_r(&seed);
    const char *text = old.start < size && data[old.start] == '"'
                           ? odd_strings[pick % GP_COUNT_OF(odd_strings)]
                           : odd_numbers[pick % GP_COUNT_OF(odd_numbers)];
    size_t length = strlen(text);

    if (old.start == old.end || size + length > capacity)
        return LLVMFuzzerMutate(data, size, capacity);
    memmove(data + old.start + length, data + old.end, size - old.end);
    memcpy(data + old.start, text, length); /* NOLINT(bugprone-not-null-terminated-result) */
    return size - (old.end - old.start) + length;
}
