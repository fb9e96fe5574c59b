/* The input is the line table of a code object, which is read in each of CPython's formats. */
#include "base/array.h"
#include "fuzz.h"
#include "origins/python.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const int64_t offsets[] = {-1, 0, 2, 100, 10000, INT64_MAX};

    for (int minor = 9; minor <= 11; minor++) {
        for (size_t i = 0; i < GP_COUNT_OF(offsets); i++) {
            EXPECT(gp_python_find_line(minor, data, size, 1, offsets[i]) <= INT32_MAX);
            EXPECT(gp_python_find_line(minor, data, size, INT32_MAX, offsets[i]) <= INT32_MAX);
        }
    }
    return 0;
}
