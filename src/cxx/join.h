/* Whether two sources mean the same in one translation unit as they do in two. A compiler then pays
 * only once for the templates that their headers leave pending. */
#ifndef KS_CXX_JOIN_H
#define KS_CXX_JOIN_H

#include "cxx/outline.h"

/* The lines to put between `first` and `second`, or NULL if the first might change the second's
 * meaning, or mend its mistakes. What the first includes is for the caller to judge. */
const char *ks_join_sources(const ks_outline *first, const ks_outline *second, ks_arena *arena);

#endif
