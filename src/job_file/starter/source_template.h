/* The values that a source gives its own template, in launches, calls and instantiations. */
#ifndef KS_JOB_FILE_STARTER_SOURCE_TEMPLATE_H
#define KS_JOB_FILE_STARTER_SOURCE_TEMPLATE_H

#include "job_file/starter/knobs.h"

/* Adds a knob for each template parameter of the function. */
void ks_read_template(const ks_declarations *all, const ks_declaration *function, ks_knobs *knobs,
                      ks_arena *arena);

#endif
