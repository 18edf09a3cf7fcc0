// Stands in for <stdbool.h> under NVRTC. C++ needs nothing from it.
#pragma once
