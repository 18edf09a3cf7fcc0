/* Decides which of a file's rows stand, and tells the searches and the leaders about them. */
#ifndef KS_SWEEP_RESUME_H
#define KS_SWEEP_RESUME_H

#include "sweep/bookmark.h"

/* Fills in *earlier, which starts as zeros. Tells the observer of failures that no longer stand
 * because they were built otherwise. Fails for a time that was, and that the run would rank with
 * its own; and for a candidate that has changed under its id. */
bool ks_resume(const ks_job_parts *parts, ks_results *previous, ks_earlier *earlier, ks_error *err);

#endif
