// Stands in for <stddef.h> under NVRTC. size_t, ptrdiff_t and NULL are built in.
#pragma once

#ifndef offsetof
#define offsetof(type, member) ((size_t)__INTADDR__(&((type *)0)->member))
#endif
