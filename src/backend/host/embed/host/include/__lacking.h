/* Stands in for every header of a library that the host cannot run. A program may include it and
 * open its namespaces; only code that is reached and uses it fails. */
#pragma once

/* Programs count on what the real ones bring along. */
#include <cuda_bf16.h>
#include <stdint.h>
#ifdef __KS_WHOLE
#include <algorithm>
#include <cfloat>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <vector>
#endif

// clang-format off
namespace cub {}
namespace cuda { namespace device { namespace experimental {} } namespace ptx {} namespace std {} }
namespace nvcuda { namespace wmma { namespace experimental {} } }
namespace thrust { namespace placeholders {} }
// clang-format on
