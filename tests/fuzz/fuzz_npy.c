#include "fuzz.h"
#include "job/array_file.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ks_array array;
    ks_error err;
    ks_fuzz_write("a.npy", data, size);
    if (!ks_array_read("a.npy", NULL, &array, &err)) {
        ks_fuzz_require_refusal(&err);
        return 0;
    }
    ks_fuzz_require(array.count <= size / ks_scalar_bytes(array.scalar),
                    "no more than the file holds");
    for (size_t i = 0; i < array.count; i++) {
        uint64_t cell = 0;
        ks_scalar_store(array.scalar, &cell, 0, ks_scalar_load(array.scalar, array.items, i));
    }
    free(array.items);
    return 0;
}
