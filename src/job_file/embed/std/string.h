// Stands in for <string.h> under NVRTC. memcpy and memset are built in.
#pragma once

#include <stddef.h>
