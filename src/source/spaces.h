#ifndef KS_SOURCE_SPACES_H
#define KS_SOURCE_SPACES_H

#include "space/space.h"

/* Makes the space of each workload: that of the job's parameters, or those of all its candidates
 * side by side. They borrow job. The caller destroys them, even after a failure. */
bool ks_spaces_create(const ks_job *job, bool patiently, ks_space **spaces, ks_error *err);

#endif
