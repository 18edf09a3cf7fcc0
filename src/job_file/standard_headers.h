/* Fits the stand-ins for standard headers, which are in embed/std, to one job. */
#ifndef KS_JOB_FILE_STANDARD_HEADERS_H
#define KS_JOB_FILE_STANDARD_HEADERS_H

#include "job_file/reader.h"

/* Adds to the job's headers those that its kernel and reference use without including them.
 *
 * Then takes out of each stand-in the lines `__KS_...(..., NAME)` whose function the job never
 * mentions, or has as a macro. All the overloads of <cmath> would add a fifth to a short compile.
 */
void ks_fit_standard_headers(ks_job_reader *r);

#endif
