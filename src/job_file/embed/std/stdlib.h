// Stands in for <stdlib.h> under NVRTC. malloc, free and abs are built in.
#pragma once

#include <stddef.h>

// Under nvcc on Linux these come along, and many kernels count on them.
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

#define RAND_MAX 2147483647
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
