// Stands in for <assert.h> under NVRTC. assert is built in.
#pragma once
