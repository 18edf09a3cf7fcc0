// Stands in for <stdio.h> under NVRTC. printf is built in.
#pragma once

#include <stddef.h>
