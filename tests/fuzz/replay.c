/* Runs a fuzz target on files, without libFuzzer. Their paths must be absolute. */
#include "base/file.h"
#include "fuzz.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    enum { MOST_BYTES = 1 << 20, CUTS = 16 };
    ks_fuzz_require(argc > 1, "files to run");
    for (int i = 1; i < argc; i++) {
        ks_buf input = {0};
        ks_error err;
        puts(argv[i]);
        ks_fuzz_require(ks_file_read(argv[i], MOST_BYTES, &input, &err), "a readable file");
        for (size_t cut = 0; cut <= CUTS; cut++)
            LLVMFuzzerTestOneInput((const uint8_t *)ks_buf_text(&input), input.size * cut / CUTS);
        ks_buf_free(&input);
    }
    return 0;
}
