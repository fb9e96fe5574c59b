/* Each target is a file with this function. It is linked to replay.c, or by run.sh to libFuzzer. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define EXPECT(condition) ((condition) ? (void)0 : abort())

/* The input up to its first NUL, for strsep() to take lines from. The caller frees it. */
static inline char *fuzz_string(const uint8_t *data, size_t size)
{
    char *string = strndup((const char *)data, size);

    EXPECT(string);
    return string;
}

#endif
