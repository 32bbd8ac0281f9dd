/* Without libFuzzer: give the target each file, and every prefix of it. Only those named bad... are to be
 * refused. */
#include <stdio.h>
#include <string.h>

#include "tests/fuzz/parsers.h"

int main(int argc, char **argv)
{
    for (int k = 1; k < argc; k++) {
        uint8_t data[4096];
        FILE *file = fopen(argv[k], "rb");
        if (!file)
            return 1;
        const size_t size = fread(data, 1, sizeof data, file);
        fclose(file);
        for (size_t length = 0; length <= size; length++)
            LLVMFuzzerTestOneInput(data, length);
        if (fuzz_accepted == (strncmp(basename(argv[k]), "bad", 3) == 0))
            return fprintf(stderr, "%s was %s\n", argv[k], fuzz_accepted ? "accepted" : "refused") != 0;
    }
    return argc < 2;
}
