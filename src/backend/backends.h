/* The table of back ends. */
#ifndef KS_BACKEND_BACKENDS_H
#define KS_BACKEND_BACKENDS_H

#include "backend/backend.h"

#define KS_BACKEND_NAMES "cuda|host"

/* Ends with NULL. The first is the default; with `--device auto` a run takes the first that any
 * rank has a device of. */
extern const ks_backend *const ks_backends[];

const ks_backend *ks_backend_named(const char *name); /* or NULL */

/* For the kind of a stored device. One that is no back end's holds recorded times. */
const ks_time_labels *ks_time_labels_of(const char *kind);

#endif
