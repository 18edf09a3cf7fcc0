/* Prints the type of a .npy file and then its numbers, one a line, for tests of the reader. */
#include "job/array_file.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    ks_array array;
    ks_error err = {KS_BAD_INPUT, "usage: job_array FILE.npy"};
    if (argc != 2 || !ks_array_read(argv[1], NULL, &array, &err)) {
        fprintf(stderr, "%s\n", err.message);
        return (int)err.code;
    }
    puts(ks_scalar_name(array.scalar));
    for (size_t i = 0; i < array.count; i++)
        printf("%.17g\n", ks_value_number(ks_scalar_load(array.scalar, array.items, i)));
    free(array.items);
    return KS_OK;
}
