/* Usage: fuzz-TARGET FILE...  Gives each file to the target once, without libFuzzer. */
#include <stdio.h>

#include "../unit/check.h"
#include "fuzz.h"

/* As libFuzzer does, it passes a block of the input's size, so that ASan sees any overrun. */
static void replay(const char *path)
{
    FILE *file = fopen(path, "rbe");

    fprintf(stderr, "%s\n", path);
    REQUIRE(file && fseek(file, 0, SEEK_END) == 0);

    long size = ftell(file);
    REQUIRE(size >= 0 && fseek(file, 0, SEEK_SET) == 0);

    uint8_t *data = malloc(size ? (size_t)size : 1);
    REQUIRE(data && fread(data, 1, (size_t)size, file) == (size_t)size);
    fclose(file);
    CHECK(LLVMFuzzerTestOneInput(data, (size_t)size) == 0);
    free(data);
}

int main(int argc, char **argv)
{
    REQUIRE(argc > 1);
    for (int i = 1; i < argc; i++)
        replay(argv[i]);
    return check_result();
}
