/* Makes the contents of arrays, on the host. */
#ifndef KS_RUNNER_ARRAY_CONTENTS_H
#define KS_RUNNER_ARRAY_CONTENTS_H

#include "job/array_file.h"
#include "runner/open_device.h"
#include "variant/plan.h"

/* Gives `count` scalars of this type. Each depends only on the recipe and its index, so it is the
 * same on every rank and, but for rounding, in every type. With keep_file_type, the numbers of a
 * file stay in the type they have there. */
bool ks_array_make(const ks_recipe *recipe, ks_scalar scalar, size_t count, bool keep_file_type,
                   ks_array *array, ks_error *err);

/* As ks_array_make, under a deadline that is long enough for any rule or any disk. The device is
 * left at a chore of the job's. */
bool ks_array_make_watched(ks_open_device *device, const ks_recipe *recipe, ks_scalar scalar,
                           size_t count, bool keep_file_type, ks_array *array, ks_error *err);

#endif
