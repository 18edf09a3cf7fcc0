#include "language/python.h"

#include <stdlib.h>

const char *ks_python_program(void)
{
    const char *python = getenv("KSWEEP_PYTHON");
    return python && *python ? python : "python3";
}
