/* Finds `kernel<<<configuration>>>(arguments)`, and turns it into plain C++. */
#ifndef KS_CXX_LAUNCHES_H
#define KS_CXX_LAUNCHES_H

#include "cxx/edits.h"

/* The first token after the <<< at t, or NULL if there is none. It may have a space in it. */
ks_cursor ks_after_chevrons(ks_cursor t);

/* Gives `(CONFIGURE(configuration)THEN kernel(arguments))`. A malformed launch stays as it is. */
void ks_rewrite_launch(ks_edits *edits, ks_cursor chevrons, const char *configure,
                       const char *then);

#endif
